#pragma once

#include <cuda_runtime_api.h>

namespace proa::simulator {

/// Returns the error, and keeps it for `cudaGetLastError`.
cudaError_t fail_with(cudaError_t error);

}  // namespace proa::simulator
