#pragma once

#include "kernels/runtime/trace.hpp"
#include "plan/estimate.hpp"

namespace proa::plan {

struct SimulatedStep {
  double seconds = 0;
  /// One timeline for each pipeline stage.
  std::vector<std::vector<TraceEvent>> timelines;
};

/// Simulates one training step with estimated times: the executor's own schedules, then the
/// reduction of gradients and the optimiser's update.
SimulatedStep simulate_step(const Estimate& estimate, const std::vector<Range>& stages);

}  // namespace proa::plan
