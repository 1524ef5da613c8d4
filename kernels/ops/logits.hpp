// The loss kernels. Logits are fp32 [tokens, columns], and hold this rank's shard of a vocabulary
// of V tokens.
#pragma once

#include "kernels/ops/shards.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

/// With p = softmax(logits), the loss of a token is -sum over c of target[c] * log p[c], where the
/// label has target 1 - smoothing and each other column smoothing / (V - 1). To that is added
/// z_loss * logsumexp(logits)^2.
struct CrossEntropy {
  Tensor logits;
  /// int32 [tokens]. A token with a negative label has no loss and no gradient.
  Tensor labels;
  float smoothing = 0;
  Shards shards;
  float z_loss = 0;
};

struct TokenLosses {
  Tensor losses;     // fp32 [tokens]
  Tensor logsumexp;  // fp32 [tokens]: the logsumexp of each row, kept for backward
};

TokenLosses cross_entropy(const Device& device, const CrossEntropy& problem);

/// d_logits = scale * ((1 + 2 * z_loss * logsumexp) * p - target). d_logits may be the logits
/// themselves, or of a 16-bit type.
void cross_entropy_backward(const Device& device, const CrossEntropy& problem,
                            const Tensor& logsumexp, float scale, const Tensor& d_logits);

/// Does both of the above, and returns the losses. It may overwrite the logits. With unsharded
/// logits on a CPU, each row is read from memory once and exponentiated once.
Tensor cross_entropy_with_gradient(const Device& device, const CrossEntropy& problem, float scale,
                                   const Tensor& d_logits);

/// losses = (values - targets)^2 and slopes = 2 (values - targets). All are fp32 [samples].
void squared_error(const Device& device, const Tensor& values, const Tensor& targets,
                   const Tensor& losses, const Tensor& slopes);

}  // namespace proa
