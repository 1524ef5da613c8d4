#pragma once

#include <vector>

#include "kernels/ops/selftest.hpp"
#include "parallel/compute_context.hpp"

namespace proa::parallel {

/// Collective. Runs an all-reduce, a broadcast and a ring of messages over all ranks, and checks
/// them against their known results.
std::vector<TwinCheck> check_communication(const ComputeContext& context);

}  // namespace proa::parallel
