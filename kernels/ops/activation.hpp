#pragma once

#include "kernels/ops/dropout.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

enum class Nonlinearity {
  gelu_erf,      // x * Phi(x)
  gelu_tanh,     // x / 2 * (1 + tanh(0.79788456 * x * (1 + 0.044715 * x^2)))
  gelu_sigmoid,  // x * sigmoid(1.702 * x)
  silu,          // x * sigmoid(x)
  relu,
  squared_relu,
  tanh,
};

struct Activation {
  Nonlinearity function = Nonlinearity::gelu_tanh;
  bool gated = false;

  /// When true, the result may overwrite x, and backward may be given the result in place of x.
  bool needs_only_result() const { return function == Nonlinearity::relu && !gated; }
};

/// y = dropout(f(x)), with x and y [tokens, width]. If gated, x is [tokens, 2 * width] and
/// y = dropout(f(left half) * right half).
void activate(const Device& device, Activation activation, const Tensor& x, const Dropout& dropout,
              const Tensor& y);

/// dx is shaped like x, and may be the same tensor as dy. If `d_bias` is present, the column sums
/// of dx are added to it: they are the bias gradient of the linear layer that made x.
void activate_backward(const Device& device, Activation activation, const Tensor& x,
                       const Dropout& dropout, const Tensor& dy, const Tensor& dx,
                       const Tensor& d_bias = {});

}  // namespace proa
