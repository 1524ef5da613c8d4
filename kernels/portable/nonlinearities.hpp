// The activation functions, each with its derivative.
#pragma once

#include "kernels/ops/activation.hpp"
#include "kernels/portable/functions.hpp"

namespace proa::portable {

struct Tangent {
  float value;
  float slope;
};

struct ErfGelu {
  PROA_INLINE Tangent operator()(float x) const {
    const float cdf = normal_cdf(x);
    return {x * cdf, cdf + x * 0.39894228F * exponential(-0.5F * x * x)};
  }
};

/// x * sigmoid(a * x + b * x^3), which covers SiLU and both approximate GELUs.
struct SigmoidWeighted {
  float a;
  float b;

  PROA_INLINE Tangent operator()(float x) const {
    const float weight = sigmoid(x * (a + b * x * x));
    return {x * weight, weight + x * weight * (1 - weight) * (a + 3 * b * x * x)};
  }
};

/// max(x, 0) * (a + b * x), which covers ReLU and its square.
struct Rectified {
  float a;
  float b;

  PROA_INLINE Tangent operator()(float x) const {
    return {x <= 0 ? 0.0F : x * (a + b * x), x <= 0 ? 0.0F : a + 2 * b * x};
  }
};

struct Tanh {
  PROA_INLINE Tangent operator()(float x) const {
    const float value = tanhf(x);
    return {value, 1 - value * value};
  }
};

/// Calls `body` with the object that computes `function`. A portable kernel does that on the host,
/// and a CUDA twin on the device.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Body>
PROA_INLINE void with_nonlinearity(Nonlinearity function, const Body& body) {
  constexpr float tanh_rate = 2 * 0.79788456F;
  if (function == Nonlinearity::gelu_erf) return body(ErfGelu{});
  if (function == Nonlinearity::tanh) return body(Tanh{});
  if (function == Nonlinearity::relu || function == Nonlinearity::squared_relu)
    return body(function == Nonlinearity::relu ? Rectified{1, 0} : Rectified{0, 1});
  SigmoidWeighted weighted{1, 0};  // SiLU
  if (function == Nonlinearity::gelu_sigmoid) weighted = {1.702F, 0};
  if (function == Nonlinearity::gelu_tanh) weighted = {tanh_rate, tanh_rate * 0.044715F};
  body(weighted);
}

}  // namespace proa::portable
