#pragma once

#include "kernels/ops/dropout.hpp"
#include "kernels/ops/sequences.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

/// For each sequence and head, with query position i and key position j:
///
///     score(i, j) = scale * q[i] . k[j] + bias[head, centre + j - i]
///     output[i]   = sum over j of dropout(softmax of score(i, .))[j] * v[j]
///
/// No padding is stored or computed on, and no query x key matrix is kept.
struct Attention {
  /// [tokens, heads * head size]. They may be column ranges of one buffer.
  Tensor q, k, v;
  /// Sequence s of the queries attends to sequence s of the keys. Neither may be empty.
  Sequences queries, keys;
  Index heads = 1;
  /// Must be positive.
  float scale = 1;
  /// If true, query i sees only the keys j <= i.
  bool causal = false;
  /// fp32 [heads, 2 * centre + 1], where centre is at least every position. May be absent.
  Tensor bias;
  Dropout dropout;

  Index head_size() const { return q.columns() / heads; }
};

struct Attended {
  Tensor output;     // shaped like q
  Tensor logsumexp;  // fp32 [query tokens, heads]: the logsumexp of the scores
};

/// Each is shaped like its input, and backward overwrites it. d_bias is computed only if present.
struct AttentionGradients {
  Tensor dq, dk, dv, d_bias;
};

/// A reason why attention cannot use its fast path. On a CPU it is always `none`.
enum class AttentionObstacle { none, fp32, head_size, old_gpu };

/// Returns the first obstacle that applies to heads of this type and size.
AttentionObstacle attention_obstacle(DType type, Index head_size);

/// Whether a GPU's fast path takes heads of this size.
constexpr bool fits_tensor_cores(Index head_size) { return head_size % 8 == 0 && head_size <= 128; }

Attended attend(const Device& device, const Attention& attention);

void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients);

}  // namespace proa
