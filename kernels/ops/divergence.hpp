// The Kullback-Leibler divergence between two softmaxes, for distillation and R-Drop.
#pragma once

#include "kernels/ops/shards.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

/// With p = softmax(logits / temperature) and q = softmax(reference / temperature), the divergence
/// of a token is
///
///     forward_weight * KL(q || p) + reverse_weight * KL(p || q)
struct Divergence {
  /// fp32 [tokens, columns]: this rank's shard of the vocabulary.
  Tensor logits, reference;
  /// int32 [tokens]. A token with a negative label has no divergence and no gradient.
  Tensor labels;
  float temperature = 1;
  float forward_weight = 1;
  float reverse_weight = 0;
  Shards shards;
};

/// Adds `scale` times each token's divergence to `losses`, fp32 [tokens]. Returns what backward
/// needs.
Tensor add_divergence(const Device& device, const Divergence& problem, float scale,
                      const Tensor& losses);

/// Adds `scale` times the gradient by `logits` to the fp32 `d_logits`. The reference counts as a
/// constant.
void add_divergence_backward(const Device& device, const Divergence& problem, const Tensor& saved,
                             float scale, const Tensor& d_logits);

}  // namespace proa
