#pragma once

#include <string>
#include <vector>

#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::parallel {

/// One rank's view of an fp32 matrix or vector of the whole model. Every rank knows every such
/// tensor, whether it holds any of it or not. A vector is one row.
struct ShardedTensor {
  /// A path such as encoder/layers/0/mlp/up/weight.
  std::string name;
  bool vector = false;
  Index whole_rows = 0;
  Index whole_columns = 0;
  /// The slice of this tensor rank.
  Range rows, columns;
  /// Absent on the stages that do not hold it.
  Tensor local;
  /// How many ranks hold each element, and whether this rank is the one that speaks for its slice.
  int copies = 1;
  bool owned = false;

  Index whole_size() const { return whole_rows * whole_columns; }
  Index slice_size() const { return rows.count * columns.count; }
  std::vector<Index> shape() const {
    return vector ? std::vector{whole_columns} : std::vector{whole_rows, whole_columns};
  }
  /// This rank's slice of the whole tensor's values.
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
