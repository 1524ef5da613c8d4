#pragma once

#include "parallel/compute_context.hpp"
#include "plan/hardware.hpp"

namespace proa::plan {

/// Collective. Benchmarks the machine with all ranks working at once, as in training, and reports
/// the slowest rank's figures.
Hardware measure_hardware(const parallel::ComputeContext& context,
                          const parallel::Communicator& world);

/// The peak resident memory of this process so far.
Index resident_bytes();

}  // namespace proa::plan
