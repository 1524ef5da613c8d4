// Choosing the next token. The logits are fp32 [rows, columns], this shard's columns of them all.
#pragma once

#include <vector>

#include "kernels/ops/shards.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

struct Candidate {
  /// Negative if there is none.
  std::int32_t token = -1;
  /// Under the softmax of the whole row.
  float log_probability = 0;
};

/// [rows, count]: the likeliest of the global columns below `limit`, in order, and the first of a
/// tie first. It may overwrite some of the logits.
std::vector<Candidate> top_k(const Device& device, const Tensor& logits, Index limit, Index count,
                             const Shards& shards);

/// All the shards' columns, on the host.
std::vector<float> whole_rows(const Device& device, const Tensor& logits, const Shards& shards);

}  // namespace proa
