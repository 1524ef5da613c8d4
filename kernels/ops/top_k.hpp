// Kernels for choosing the next token. The logits are fp32 [rows, columns], and hold this rank's
// shard of the vocabulary.
#pragma once

#include <vector>

#include "kernels/ops/shards.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

struct Candidate {
  /// Negative if there is no such candidate.
  std::int32_t token = -1;
  /// The log-softmax over the whole vocabulary, not only over this shard.
  float log_probability = 0;
};

/// Returns [rows, count]: each row's most likely tokens with ids below `limit`, best first. In a
/// tie the lower id comes first. It may overwrite some of the logits.
std::vector<Candidate> top_k(const Device& device, const Tensor& logits, Index limit, Index count,
                             const Shards& shards);

/// Collects the logits of all the shards, and returns the whole rows on the host.
std::vector<float> whole_rows(const Device& device, const Tensor& logits, const Shards& shards);

}  // namespace proa
