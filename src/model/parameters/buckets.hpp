#pragma once

#include <vector>

#include "model/parameters/parameter_set.hpp"

namespace proa::model {

/// A buffer that this rank's stage uses.
struct HeldBuffer {
  ParameterBuffer* buffer;
  /// The stage's first block that uses it, and which of the stage's chunks has that block. Forward
  /// needs the weights from that block on, and backward has finished the gradient after it.
  Index first_block;
  Index chunk;
  /// The number of its rows, rounded up so that the data ranks can shard them equally.
  Index padded_rows;
  /// The rows that this data rank updates.
  Range own_rows;
};

/// Large buffers whose weights, or gradients, travel between the data ranks in one collective. They
/// belong to one chunk, and either all or none are layer weights.
using Bucket = std::vector<HeldBuffer>;

/// Puts the large buffers into buckets of up to `most_bytes` of fp32, in the order in which forward
/// needs them. A buffer that is larger has a bucket to itself.
std::vector<Bucket> fill_buckets(std::vector<HeldBuffer> held, double most_bytes);

/// The number of floats that a matrix takes in a flat tensor, so that the next one is aligned to
/// 256 bytes, as cuBLAS prefers.
inline Index aligned_size(Index rows, Index columns) { return divide_up(rows * columns, 64) * 64; }

/// Rows `rows` of a matrix, or an absent tensor if there are none.
inline Tensor rows_of(const Tensor& whole, Range rows) {
  return rows.count > 0 ? whole.row_range(rows.first, rows.count) : Tensor();
}

/// Divides a tensor that has the rows `rows` of a buffer among the buffer's parts. The result has
/// an absent tensor for a part with none of those rows.
std::vector<Tensor> split_into_parts(const ParameterBuffer& buffer, const Tensor& tensor,
                                     Range rows);

}  // namespace proa::model
