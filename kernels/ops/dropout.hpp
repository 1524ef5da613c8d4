#pragma once

#include <cstdint>

#include "kernels/runtime/device.hpp"

namespace proa {

/// Describes a dropout mask, which is computed when needed and never stored. Whether an entry is
/// kept depends only on its token's random key, on `site` and on its global channel. Kept values
/// are scaled by 1 / (1 - rate).
struct Dropout {
  float rate = 0;
  /// Identifies the place in the model, so that each place gets different masks.
  std::uint64_t site = 0;
  /// int32 [tokens, 2]: the low and high halves of each token's key.
  Tensor token_keys;
  /// The global channel of column 0; in attention, the global number of the first head.
  Index first_channel = 0;
  /// An extra factor that multiplies the kept values.
  float gain = 1;

  bool changes_nothing() const { return rate == 0 && gain == 1; }
};

/// Returns residual + dropout(x), or just dropout(x) if `residual` is absent. All are [tokens,
/// width]. For backward, apply the same dropout to the gradient.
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

/// How a branch's output is added to the residual stream: stream + dropout(branch).
struct ResidualJoin {
  Dropout dropout;
  /// The bias gradient of the branch's last linear layer. If it is present, backward adds to it.
  Tensor d_bias;
};

/// The output of a residual branch that has not been added to the stream yet.
struct ResidualBranch {
  Tensor values;
  ResidualJoin join;
};

/// Returns the branch's gradient, given the gradient of stream + dropout(branch). It also adds the
/// result's column sums to `join.d_bias`, if that is present.
Tensor branch_gradient(const Device& device, const Tensor& d_sum, const ResidualJoin& join);

}  // namespace proa
