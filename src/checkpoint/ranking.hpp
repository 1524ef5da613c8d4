// Compares a run's validations, to choose the checkpoints that are kept and to stop early.
#pragma once

#include <vector>

#include "base/share.hpp"
#include "checkpoint/metrics.hpp"
#include "checkpoint/run_config.hpp"

namespace proa::checkpoint {

/// Scores can be compared only if they come from the same validation data. A period is a range of
/// steps in which that data stayed the same.
struct ValidationPeriods {
  /// A hash of the present data. It is 0 if there is none, or if version 0.1.0 stored the run.
  std::uint64_t data_hash = 0;
  /// The first step of each period but the first.
  std::vector<Index> starts;

  /// In order, so the last is the present one.
  std::vector<Range> ranges() const;
};

/// The validated steps of a period, best first. The loss breaks a tie, and then the earlier step
/// wins. A step is left out if its score or its loss is not finite.
std::vector<Index> rank_steps(const Monitor& monitor, const MetricHistory& history, Range period);

/// Whether the period's last `patience` validations brought no gain. While the score stays level
/// with its best, a falling loss is a gain.
bool has_stopped_improving(const EarlyStopping& rule, const MetricHistory& history, Range period);

}  // namespace proa::checkpoint
