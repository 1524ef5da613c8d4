#pragma once

#include "kernels/runtime/device.hpp"

namespace proa {

/// y = x times the factor of each column's head. x: [tokens, heads * head size].
/// factors: fp32 [heads]. The same call on dy gives dx.
Tensor scale_heads(const Device& device, const Tensor& factors, const Tensor& x);

/// Adds to d_factors.
void scale_heads_backward(const Device& device, const Tensor& x, const Tensor& dy,
                          const Tensor& d_factors);

}  // namespace proa
