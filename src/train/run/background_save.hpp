#pragma once

#include <functional>
#include <future>
#include <memory>

#include "checkpoint/checkpoint_save.hpp"

namespace proa::train {

/// Takes a `CheckpointSave` to its end on another thread. First every rank writes its stripes. Once
/// all have, rank 0 publishes the file. The threads do not communicate, so the ranks learn of each
/// other's progress, and errors, only in `poll` and `finish`.
class BackgroundSave {
 public:
  /// Rank 0's thread calls `after_publishing` last.
  BackgroundSave(std::unique_ptr<checkpoint::CheckpointSave> save,
                 const parallel::Communicator& world, std::function<void()> after_publishing);
  BackgroundSave(const BackgroundSave&) = delete;
  BackgroundSave& operator=(const BackgroundSave&) = delete;

  /// Collective. Returns whether the save is complete, without waiting for the disk.
  bool poll();
  /// Collective. Waits until it is complete.
  void finish();

 private:
  enum class Stage { writing, publishing, complete, failed };

  bool is_own_work_done(std::chrono::milliseconds patience) const;
  void publish() const;

  std::unique_ptr<checkpoint::CheckpointSave> save_;
  const parallel::Communicator& world_;
  std::function<void()> after_publishing_;
  Stage stage_ = Stage::writing;
  /// It comes last, since its destructor waits for the thread that uses the other members.
  std::future<void> work_;
};

}  // namespace proa::train
