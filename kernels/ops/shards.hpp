#pragma once

#include <functional>

#include "kernels/runtime/tensor.hpp"

namespace proa {

/// Tells a kernel that its rows continue on other ranks. The default is a whole row.
struct Shards {
  int index = 0;
  int count = 1;
  /// The global column of local column 0.
  Index first_column = 0;
  /// The width of a whole row; zero if it is the local width.
  Index whole_columns = 0;
  /// Replaces an fp32 tensor by its sum over the shards.
  std::function<void(const Tensor&)> sum;

  Index width(const Tensor& x) const { return whole_columns > 0 ? whole_columns : x.columns(); }
};

}  // namespace proa
