#pragma once

#include "kernels/runtime/device.hpp"

namespace proa {

/// The rows to look up in an embedding. Both tensors are int32 [tokens].
struct Lookup {
  Tensor ids;
  /// The token indices sorted by id, which lets backward give each embedding row a single writer.
  Tensor order;
};

/// Embedding lookup: x[t] += table[ids[t] - first_id], for the ids that this shard holds. table:
/// [rows, width], of any floating type. x: fp32 [tokens, width].
void add_embedding_rows(const Device& device, const Tensor& table, Index first_id,
                        const Lookup& lookup, const Tensor& x);

/// d_table[ids[t] - first_id] += dx[t], in a fixed order and without atomics. All fp32.
void add_embedding_rows_backward(const Device& device, const Tensor& dx, Index first_id,
                                 const Lookup& lookup, const Tensor& d_table);

}  // namespace proa
