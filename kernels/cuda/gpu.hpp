// What the transports need to know of the GPU.
#pragma once

#include <string>

namespace proa::cuda {

/// On the node's bus, so the same for ranks that share it.
std::string gpu_address();

/// Every wait for the GPU calls `throw_on_fault` as it polls. A transfer whose peer is lost never
/// ends, so this is how the wait does.
void check_while_waiting(void (*throw_on_fault)());

}  // namespace proa::cuda
