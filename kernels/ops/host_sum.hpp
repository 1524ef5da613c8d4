#pragma once

#include "kernels/runtime/tensor.hpp"

namespace proa {

/// total[i] += addend[i], for `count` values of a floating type in host memory. It is how MPI's
/// reductions add. Unlike the other kernels, any thread may call it.
void add_on_host(DType type, const void* addend, void* total, Index count);

}  // namespace proa
