#pragma once

#include <vector>

#include "kernels/selftest.hpp"
#include "parallel/machine.hpp"

namespace proa {

/// Collective. Sums, broadcasts and a ring of messages over all ranks, against their known results.
std::vector<TwinCheck> check_communication(const Machine& machine);

}  // namespace proa
