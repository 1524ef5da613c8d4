#pragma once

#include "kernels/runtime/trace.hpp"
#include "plan/estimate.hpp"

namespace proa::plan {

struct SimulatedStep {
  double seconds = 0;
  /// By stage.
  std::vector<std::vector<TraceEvent>> timelines;
};

/// Plays the executor's own schedules with estimated times, then the sums and the update.
SimulatedStep simulate_step(const Estimate& estimate, const std::vector<Range>& stages);

}  // namespace proa::plan
