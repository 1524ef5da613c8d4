// Compares a run's validations, to choose the checkpoints that are kept and to stop early.
#pragma once

#include <vector>

#include "checkpoint/metrics.hpp"
#include "checkpoint/run_config.hpp"

namespace proa::checkpoint {

/// A stretch of the run in which the validation data stayed the same.
struct ValidationPeriod {
  Index first_step = 0;
  std::uint64_t data_hash = 0;

  bool operator==(const ValidationPeriod& other) const = default;
};

/// In order of their steps. Version 0.1.0 stored none, and then all validations count as alike.
using ValidationPeriods = std::vector<ValidationPeriod>;

/// The hash of the data on which a step was validated.
std::uint64_t data_hash_at(const ValidationPeriods& periods, Index step);
std::uint64_t present_data_hash(const ValidationPeriods& periods);

/// The steps that were validated on the given data, best first. Scores on other data cannot be
/// compared with theirs. The loss breaks a tie, and then the earlier step wins. A step is left out
/// if its score or its loss is not finite.
std::vector<Index> rank_steps(const Monitor& monitor, const MetricHistory& history,
                              const ValidationPeriods& periods, std::uint64_t data_hash);

/// Whether the last `patience` validations on the present data brought no gain. While the score
/// stays level with its best, a falling loss is a gain.
bool has_stopped_improving(const EarlyStopping& rule, const MetricHistory& history,
                           const ValidationPeriods& periods);

}  // namespace proa::checkpoint
