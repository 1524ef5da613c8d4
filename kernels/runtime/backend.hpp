// What cpu/backend.cpp and cuda/backend.cpp supply, beside the raw copies of `Device`.
#pragma once

#include <cstddef>

#include "kernels/runtime/tensor.hpp"

namespace proa::backend {

/// Aligned to 256 bytes. Null if there is no room.
std::byte* allocate(Index bytes);
void release(std::byte* data);

/// Whether a fault has left the device unusable.
bool has_failed();

/// Throws if the device refused the kernel that was just launched.
void check_launch(const char* kernel);

/// A named range on a profiler's timeline.
void open_range(const char* name);
void close_range();

/// The CUDA stream of Kokkos, or null; and the name of its back end.
void* kokkos_stream();
const char* kokkos_name();

}  // namespace proa::backend
