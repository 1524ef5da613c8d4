#pragma once

#include <string>
#include <vector>

#include "deck/config.hpp"
#include "store/metrics.hpp"

namespace proa {

/// The files of a run. Only one rank may call what changes them.
class RunDirectory {
 public:
  explicit RunDirectory(std::string path) : path_(std::move(path)) {}
  /// Where the deck puts its run. Unless it resumes, that depends on the clock.
  static std::string locate(const RunConfig& run);

  const std::string& path() const { return path_; }
  std::string file(const std::string& name) const;
  std::string checkpoint(Index step) const;
  /// The steps that have a checkpoint, rising.
  std::vector<Index> saved_steps() const;

  /// Throws if the folder is not a run's, and writing one of `names` would replace a file in it.
  void require_room_for(const std::vector<std::string>& names) const;
  void create() const;
  void write_deck(const std::string& text) const;
  /// After a good save: points last.h5 and best.h5, and removes all but the last and the best.
  void tidy_checkpoints(const RunConfig& run, const MetricHistory& history) const;

 private:
  std::string path_;
};

/// `path` itself, or for a run directory its best checkpoint, or failing that its last.
std::string find_checkpoint(const std::string& path);

}  // namespace proa
