#pragma once

#include "checkpoint/metrics.hpp"
#include "train/learner.hpp"
#include "train/run/slow_ranks.hpp"

namespace proa::train {

/// Where one step's time went on this rank. The rest of `seconds` was spent computing.
struct StepTimes {
  double seconds = 0;
  double communicating = 0;
  double waiting_for_data = 0;
};

/// Keeps account of a run's speed for the metric log, and warns of slow ranks.
class StepMeter {
 public:
  /// Collective. `peak_rate` is the FLOP/s of all the ranks together.
  StepMeter(const parallel::Grid& grid, double peak_rate);

  /// Collective.
  void add(const StepResult& result, const StepTimes& times);
  /// Since the last entry, or in the last entry if there has been no step since.
  double tokens_per_second() const { return tokens_per_second_; }
  /// Collective. Adds the figures since the last entry to `entry`. The times are means over the
  /// steps and the ranks. `seconds_saving` is the total since the launch.
  void fill_in(checkpoint::MetricEntry& entry, double seconds_saving);

 private:
  void look_for_slow_ranks();

  const parallel::Grid& grid_;
  double peak_rate_;
  double tokens_per_second_ = 0;

  struct Interval {
    Index steps = 0;
    double tokens = 0, replica_flops = 0;
    StepTimes times;
  };
  Interval unlogged_;
  double seconds_saving_logged_ = 0;

  SlowRankDetector detector_;
  SlowRankDetector::Work stretch_;
  Index steps_ = 0;
};

}  // namespace proa::train
