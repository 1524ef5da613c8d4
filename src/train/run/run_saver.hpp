#pragma once

#include <optional>

#include "base/console.hpp"
#include "train/learner.hpp"
#include "train/run/background_save.hpp"
#include "train/run/run_inputs.hpp"

namespace proa::train {

/// Saves a run's checkpoints and snapshots. Where host memory allows, training pauses only for a
/// copy, and the file is written in the background. One save is under way at a time, so a second
/// waits for the first. Every call is collective.
class RunSaver {
 public:
  RunSaver(const RunInputs& inputs, Learner& learner);

  /// Sets aside the memory for the copies, if there is room. Call it after a step, when the
  /// activations have taken theirs. Only the first call does anything.
  void reserve_memory(const checkpoint::RunRecord& record);

  /// Saves only the weights.
  void save_snapshot(const checkpoint::RunRecord& record);

  enum class OlderCheckpoints { replaced, kept };
  /// A run that is about to end gains nothing by the background.
  enum class Afterwards { training_goes_on, run_waits };
  /// Saves a full checkpoint. Older ones are removed only after it is safely on disk.
  void save(const checkpoint::RunRecord& record, OlderCheckpoints older, Afterwards afterwards);

  /// Call this often. It moves a save on, and throws if that has failed.
  void poll();
  /// Waits for the save that is under way, if any.
  void finish();

  /// The total time for which saving has held up training.
  double seconds_paused() const { return seconds_paused_; }

 private:
  /// What is said of a checkpoint once it is complete. Rank 0's background thread fills in the last
  /// two.
  struct Report {
    Index step = 0;
    Stopwatch clock;
    std::optional<double> seconds_copying;
    double seconds_writing = 0;
    std::string warning;
  };

  /// Returns whether the save goes on in the background.
  bool start(const std::string& path, const checkpoint::RunRecord& record,
             const std::vector<parallel::ShardedTensor>& tensors, Afterwards afterwards,
             std::function<void()> after_publishing);
  void wait_for_pending();
  void report_complete();
  /// Returns a warning, or an empty string.
  std::string update_directory(const checkpoint::RunRecord& record, OlderCheckpoints older) const;

  const deck::Config& config_;
  const checkpoint::RunDirectory& directory_;
  Learner& learner_;
  const parallel::Communicator& world_;
  int ranks_on_node_;
  bool has_tried_to_reserve_ = false;
  /// What to say at the first save that could have been in the background, if there was no room.
  std::string short_memory_note_;
  /// It is empty unless saves are in the background.
  checkpoint::HostBuffer copy_;
  std::future<void> touching_;
  double seconds_paused_ = 0;
  std::optional<Report> report_;
  std::optional<BackgroundSave> pending_;
};

}  // namespace proa::train
