#pragma once

#include "kernels/device.hpp"
#include "kernels/shards.hpp"

namespace proa {

/// y = (gain + gain_offset) * (x - mean) / sqrt(variance + epsilon) + shift, row by row in fp32.
/// Without `shift` it is the RMS norm, in which the mean counts as zero.
struct Norm {
  Tensor gain;   // fp32 [width]
  Tensor shift;  // fp32 [width], or absent
  float epsilon = 1e-5F;
  float gain_offset = 0;
  Shards shards;
};

/// x, result: [tokens, width]. `moments` becomes fp32 [2, tokens], kept for backward.
Tensor normalize(const Device& device, const Norm& norm, const Tensor& x, Tensor& moments);

/// Returns dx, plus `d_bypass` if that is present, and adds to d_gain and d_shift.
Tensor normalize_backward(const Device& device, const Norm& norm, const Tensor& x,
                          const Tensor& moments, const Tensor& dy, const Tensor& d_bypass,
                          const Tensor& d_gain, const Tensor& d_shift);

}  // namespace proa
