// Adafactor keeps running means of the squared gradient by row and by column, not by element.
// All tensors are contiguous fp32.
#pragma once

#include "kernels/device.hpp"

namespace proa {

/// With s = (scale * gradient)^2 + floor: by_row[r] = the sum of s over row r, and
/// by_column[c] += the sum of s over column c.
void sum_squares_both_ways(const Device& device, const Tensor& gradient, float scale, float floor,
                           const Tensor& by_row, const Tensor& by_column);

/// average = keep * average + gain * sample.
void blend(const Device& device, float keep, float gain, const Tensor& sample,
           const Tensor& average);

/// gradient[r, c] *= scale / sqrt(by_row[r] / row_mean * by_column[c]). row_mean: one value.
void divide_by_factored_root(const Device& device, float scale, const Tensor& by_row,
                             const Tensor& row_mean, const Tensor& by_column,
                             const Tensor& gradient);

/// For vectors, which are not factored. With g = scale * gradient:
/// second_moment = keep * second_moment + (1 - keep) * (g^2 + floor), and gradient becomes
/// g / sqrt(second_moment).
void divide_by_running_root(const Device& device, float scale, float floor, float keep,
                            const Tensor& second_moment, const Tensor& gradient);

}  // namespace proa
