#pragma once

#include <string>
#include <vector>

#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::parallel {

/// One rank's shard of an fp32 matrix or vector of the model. Every rank has this description of
/// every such tensor, even if it holds none of the values. A vector counts as one row.
struct ShardedTensor {
  /// A path such as encoder/layers/0/mlp/up/weight.
  std::string name;
  bool vector = false;
  Index whole_rows = 0;
  Index whole_columns = 0;
  /// The rows and columns of the whole tensor that are in this rank's shard.
  Range rows, columns;
  /// The shard's values. It is absent on the pipeline stages that do not hold the tensor.
  Tensor local;
  /// `copies` is the number of ranks that hold each element. `owned` is true on just one of them,
  /// which for example writes the shard to checkpoints.
  int copies = 1;
  bool owned = false;

  Index whole_size() const { return whole_rows * whole_columns; }
  Index slice_size() const { return rows.count * columns.count; }
  std::vector<Index> shape() const {
    return vector ? std::vector{whole_columns} : std::vector{whole_rows, whole_columns};
  }
  /// Extracts this rank's shard from the whole tensor's values.
  std::vector<float> slice_of(const std::vector<float>& whole) const {
    std::vector<float> slice;
    for (Index row = rows.first; row < rows.end(); ++row) {
      const auto start = whole.begin() + row * whole_columns + columns.first;
      slice.insert(slice.end(), start, start + columns.count);
    }
    return slice;
  }
};

}  // namespace proa::parallel
