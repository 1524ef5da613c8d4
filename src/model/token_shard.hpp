#pragma once

#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::model {

/// One tensor rank's share of a micro-batch's tokens under sequence parallelism. All ranks hold
/// equally many rows, so the last ones may end in padding, whose gradients are zero. Without
/// sequence parallelism there is one shard, which holds every token.
struct TokenShard {
  Index tokens = 0;
  Index shards = 1;
  Index index = 0;

  bool is_whole() const { return shards == 1; }
  /// The rows on this rank, including any padding.
  Index rows() const { return divide_up(tokens, shards); }
  /// The rows on all ranks together.
  Index padded_tokens() const { return rows() * shards; }
  /// This rank's tokens, without the padding.
  Range real_tokens() const { return overlap({index * rows(), rows()}, {0, tokens}); }
  /// This rank's rows of a tensor that has `padded_tokens` rows.
  Tensor view_of(const Tensor& padded) const { return padded.row_range(index * rows(), rows()); }
};

}  // namespace proa::model
