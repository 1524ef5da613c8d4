#pragma once

#include <cstdint>

#include "kernels/runtime/device.hpp"

namespace proa {

/// x[r, c] = a draw from N(0, deviation^2) that depends only on `key` and on the global index
/// first_index + r * whole_columns + c. x: fp32.
void fill_normal(const Device& device, std::uint64_t key, float deviation, Index first_index,
                 Index whole_columns, const Tensor& x);

}  // namespace proa
