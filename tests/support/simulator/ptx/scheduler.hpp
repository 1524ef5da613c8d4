#pragma once

#include "support/simulator/ptx/kernel.hpp"

namespace proa::simulator {

/// What stands between <<< and >>>.
struct LaunchShape {
  dim3 grid;
  dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

/// Runs a kernel to its end. `arguments` points to each of its parameters.
void run_kernel(const Kernel& kernel, const LaunchShape& shape, void* const* arguments);

}  // namespace proa::simulator
