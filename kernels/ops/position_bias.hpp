// Position biases depend only on the head and on the offset j - i from query to key, so attention
// takes them as fp32 [heads, 2 * centre + 1], with offset 0 in column `centre`.
#pragma once

#include "kernels/runtime/device.hpp"

namespace proa {

/// T5's learned bias.
struct BucketedBias {
  Tensor table;  // fp32 [buckets, heads]
  /// int32 [2 * reach + 1]: the bucket of each offset from -reach to reach. Offsets beyond that
  /// range use the bucket at the nearer end.
  Tensor buckets;
};

/// bias[head, offset] = factor * table[bucket of offset, head].
void bucketed_bias(const Device& device, const BucketedBias& source, float factor,
                   const Tensor& bias);

/// Adds to d_table.
void bucketed_bias_backward(const Device& device, const BucketedBias& source, float factor,
                            const Tensor& d_bias, const Tensor& d_table);

/// KERPLE's parameters, or their gradients. Each tensor is fp32 [heads].
struct Kerple {
  Tensor amplitude, rate, power;
};

/// bias[head, offset] = -factor * amplitude * log(1 + rate * |offset|^power).
void kerple_bias(const Device& device, const Kerple& source, float factor, const Tensor& bias);

/// Adds to `gradient`.
void kerple_bias_backward(const Device& device, const Kerple& source, float factor,
                          const Tensor& d_bias, const Kerple& gradient);

/// ALiBi: bias[head, offset] = -factor * slopes[head] * |offset|.
void linear_bias(const Device& device, const Tensor& slopes, float factor, const Tensor& bias);

}  // namespace proa
