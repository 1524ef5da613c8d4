// The functions that cpu/backend.cpp and cuda/backend.cpp each define. Those files also define the
// raw copies of `Device`.
#pragma once

#include <cstddef>

#include "kernels/runtime/tensor.hpp"

namespace proa::backend {

/// Returns memory aligned to 256 bytes, or null if the device is out of memory.
std::byte* allocate(Index bytes);
void release(std::byte* data);

/// Whether a fault has left the device unusable.
bool has_failed();

/// Throws if the device refused the kernel that was just launched.
void check_launch(const char* kernel);

/// These open and close a named range on a profiler's timeline.
void open_range(const char* name);
void close_range();

/// The CUDA stream that Kokkos uses (null on a CPU), and the name of Kokkos's back end.
void* kokkos_stream();
const char* kokkos_name();

}  // namespace proa::backend
