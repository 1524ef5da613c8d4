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

/// Transfers run on streams of their own, beside that of the kernels.
constexpr int transfer_streams = 3;

/// Returns transfer stream `number`, made to wait for the kernels that are queued so far.
void* begin_transfer(int number);
/// Returns a call that makes later kernels wait for what is queued on that stream so far.
std::function<void()> end_transfer(int number);
/// The total time for which kernels have waited for transfers, as far as the GPU has got.
double seconds_waiting_for_transfers();

}  // namespace proa::cuda
