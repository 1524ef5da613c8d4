// The second half of a sum down columns. Each block of the first half has summed a band of rows
// into a row of its own, so that no atomics are needed and the order is fixed.
#pragma once

#include <vector>

#include "kernels/ops/matmul.hpp"

namespace proa::cuda {

/// `bands` is fp32 [bands, totals * width], with a width that is a multiple of four. The sums of
/// its first `width` columns go to the first total, and so on. There are at most three totals, all
/// of one size, which may fall short of `width`.
void sum_bands(const Device& device, const Tensor& bands, const std::vector<Tensor>& totals,
               Write write = Write::add);

}  // namespace proa::cuda
