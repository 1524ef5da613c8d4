#pragma once

#include "kernels/runtime/device.hpp"

namespace proa {

/// Rows to fetch from a table. Both tensors are int32 [tokens].
struct Lookup {
  Tensor ids;
  /// The tokens in order of id, which lets backward give each table row one writer.
  Tensor order;
};

/// x[t] += table[ids[t] - first_id], for the ids that this part of the table holds.
/// table: fp32 [rows, width]. x: fp32 [tokens, width].
void add_table_rows(const Device& device, const Tensor& table, Index first_id, const Lookup& lookup,
                    const Tensor& x);

/// d_table[ids[t] - first_id] += dx[t], in a fixed order and without atomics. All fp32.
void add_table_rows_backward(const Device& device, const Tensor& dx, Index first_id,
                             const Lookup& lookup, const Tensor& d_table);

}  // namespace proa
