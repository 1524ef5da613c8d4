#pragma once

#include "deck/hardware.hpp"
#include "parallel/machine.hpp"

namespace proa {

/// Collective. All ranks work at once, as in training, and the slowest counts.
Hardware measure_hardware(const Machine& machine, const Communicator& world);

/// Of this process, at the most so far.
Index resident_bytes();

}  // namespace proa
