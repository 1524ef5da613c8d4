#pragma once

#include <filesystem>

#include "base/console.hpp"
#include "checkpoint/run_directory.hpp"
#include "data/pairs/pair_loading.hpp"

namespace proa::train {

/// Collective. Returns the loader that keeps a run's tokenized pairs in the deck's shared folder,
/// or else in the run directory. A command that only looks at a run writes nothing into it.
data::PairLoader make_pair_loader(const checkpoint::RunConfig& run,
                                  const checkpoint::RunDirectory& directory, bool is_training,
                                  const parallel::Communicator& world);

/// A new run's folder should appear only once its inputs are known to be good, but the cache is
/// written before that. If the launch fails first, this removes what it made, unless that took
/// long to make.
class UnclaimedFolder {
 public:
  /// Only rank 0 may make one.
  explicit UnclaimedFolder(const checkpoint::RunDirectory& directory);
  UnclaimedFolder(const UnclaimedFolder&) = delete;
  UnclaimedFolder& operator=(const UnclaimedFolder&) = delete;
  ~UnclaimedFolder();

  void keep() { absent_.clear(); }

 private:
  /// The run's folder and those of its parents that did not exist, innermost first.
  std::vector<std::filesystem::path> absent_;
  Stopwatch clock_;
};

}  // namespace proa::train
