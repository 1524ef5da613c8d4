#pragma once

#include <cstdint>

#include "kernels/runtime/device.hpp"

namespace proa {

/// A dropout mask, described rather than stored. Whether an entry is kept depends only on its
/// token's key, the site and its global channel. Kept values are scaled by 1 / (1 - rate).
struct Dropout {
  float rate = 0;
  std::uint64_t site = 0;
  /// int32 [tokens, 2]: the low and high halves of each token's key.
  Tensor token_keys;
  /// The global channel of column 0; in attention, the global number of the first head.
  Index first_channel = 0;
  /// A further factor on what is kept.
  float gain = 1;

  bool changes_nothing() const { return rate == 0 && gain == 1; }
};

/// residual + dropout(x), or just dropout(x) if `residual` is absent. All are [tokens, width].
/// The same call on a gradient is its backward.
Tensor add_dropped(const Device& device, const Tensor& residual, const Tensor& x,
                   const Dropout& dropout);

inline Tensor dropped(const Device& device, const Tensor& x, const Dropout& dropout) {
  return dropout.changes_nothing() ? x : add_dropped(device, {}, x, dropout);
}

inline Tensor scaled(const Device& device, const Tensor& x, float factor) {
  return dropped(device, x, {.gain = factor});
}

inline Tensor added(const Device& device, const Tensor& a, const Tensor& b) {
  return add_dropped(device, a, b, {});
}

/// How a residual branch joins the stream, as stream + dropout(branch).
struct ResidualJoin {
  Dropout dropout;
  /// The gradient of the bias that ends the branch, for backward to add to. May be absent.
  Tensor d_bias;
};

/// The output of a residual branch that has not been added to the stream yet.
struct ResidualBranch {
  Tensor values;
  ResidualJoin join;
};

/// Returns the branch's gradient, given that of the sum, and adds its column sums to `d_bias`.
Tensor branch_gradient(const Device& device, const Tensor& d_sum, const ResidualJoin& join);

}  // namespace proa
