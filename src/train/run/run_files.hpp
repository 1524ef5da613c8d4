#pragma once

#include "train/learner.hpp"
#include "train/run/run_inputs.hpp"

namespace proa::train {

/// Keeps a run's directory up to date. Every call is collective.
class RunFiles {
 public:
  /// Construct this only after the starting point has loaded successfully. It checks that a
  /// checkpoint fits on disk, sets aside damaged and rolled-back files, and rewrites the logs to
  /// end at `record`.
  RunFiles(RunInputs& inputs, Learner& learner, const checkpoint::RunRecord& record);

  /// `history` includes the entry. A log that cannot be written never ends the run, and is written
  /// again in full once that is possible.
  void log(const checkpoint::MetricEntry& entry, const checkpoint::MetricHistory& history);
  /// Saves only the weights.
  void save_snapshot(const checkpoint::RunRecord& record) const;
  /// Saves a full checkpoint. Older ones are removed only after it is safely on disk.
  enum class OlderCheckpoints { replaced, kept };
  void save(const checkpoint::RunRecord& record, OlderCheckpoints older) const;

 private:
  void open(RunInputs& inputs, const checkpoint::RunRecord& record) const;

  const deck::Config& config_;
  const checkpoint::RunDirectory& directory_;
  Learner& learner_;
  const parallel::Communicator& world_;
  bool log_has_gap_ = false;
};

}  // namespace proa::train
