#pragma once

#include "kernels/runtime/trace.hpp"
#include "model/placement.hpp"
#include "plan/estimate.hpp"

namespace proa::plan {

struct SimulatedStep {
  double seconds = 0;
  /// One timeline for each pipeline stage.
  std::vector<std::vector<TraceEvent>> timelines;
};

/// Simulates one training step with estimated times: the executor's own schedules beside the data
/// ranks' transfers, and then the optimiser's update.
SimulatedStep simulate_step(const Estimate& estimate, const model::PipelineCut& cut);

}  // namespace proa::plan
