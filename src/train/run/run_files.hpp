#pragma once

#include "train/learner.hpp"
#include "train/run/run_inputs.hpp"

namespace proa::train {

/// What to say when a metric log cannot be written.
std::string lost_log_warning(const std::exception& error);

/// Prepares a run's directory, and keeps its metric log. Every call is collective.
class RunFiles {
 public:
  /// Construct this only after the starting point has loaded successfully. It checks that a
  /// checkpoint fits on disk, sets aside damaged and rolled-back files, and rewrites the logs to
  /// end at `record`.
  RunFiles(RunInputs& inputs, Learner& learner, const checkpoint::RunRecord& record);

  /// `history` includes the entry. A log that cannot be written never ends the run, and is written
  /// again in full once that is possible.
  void log(const checkpoint::MetricEntry& entry, const checkpoint::MetricHistory& history);

 private:
  void open(RunInputs& inputs, const checkpoint::RunRecord& record) const;

  const deck::Config& config_;
  const checkpoint::RunDirectory& directory_;
  const parallel::Communicator& world_;
  bool log_has_gap_ = false;
};

}  // namespace proa::train
