// What the transports need to know of the GPU.
#pragma once

#include <functional>
#include <string>

namespace proa::cuda {

/// On the node's bus, so the same for ranks that share it.
std::string gpu_address();

/// Every wait for the GPU calls `throw_on_fault` as it polls. A transfer whose peer is lost never
/// ends, so this is how the wait does.
void check_while_waiting(void (*throw_on_fault)());

/// The one stream of all transfers, made to wait for the kernels that are queued so far.
void* begin_transfer();
/// Returns a call that makes later kernels wait for the transfers that are queued so far.
std::function<void()> end_transfer();

}  // namespace proa::cuda
