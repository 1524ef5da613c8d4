#pragma once

#include "parallel/compute_context.hpp"
#include "plan/hardware.hpp"

namespace proa::plan {

/// Collective. All ranks work at once, as in training, and the slowest counts.
Hardware measure_hardware(const parallel::ComputeContext& context,
                          const parallel::Communicator& world);

/// Of this process, at the most so far.
Index resident_bytes();

}  // namespace proa::plan
