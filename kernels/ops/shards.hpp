#pragma once

#include <functional>

#include "kernels/runtime/tensor.hpp"

namespace proa {

/// Tells a kernel how the columns of its input are sharded over ranks. By default they are not.
struct Shards {
  int index = 0;
  int count = 1;
  /// The global column of local column 0.
  Index first_column = 0;
  /// The width of an unsharded row. Zero means that it equals the local width.
  Index whole_columns = 0;
  /// All-reduces an fp32 tensor over the shards, in place.
  std::function<void(const Tensor&)> sum;

  Index width(const Tensor& x) const { return whole_columns > 0 ? whole_columns : x.columns(); }
};

}  // namespace proa
