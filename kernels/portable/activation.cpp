#include "kernels/activation.hpp"

#include "kernels/portable/loops.hpp"
#include "kernels/portable/mask.hpp"

namespace proa {

using namespace portable;

namespace {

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

template <class Body>
void with_function(Nonlinearity function, const Tensor& x, const Body& body) {
  with_storage(x, [&](auto storage) {
    constexpr float tanh_rate = 2 * 0.79788456F;
    switch (function) {
      case Nonlinearity::gelu_erf: return body(storage, ErfGelu{});
      case Nonlinearity::gelu_tanh:
        return body(storage, SigmoidWeighted{tanh_rate, tanh_rate * 0.044715F});
      case Nonlinearity::gelu_sigmoid: return body(storage, SigmoidWeighted{1.702F, 0});
      case Nonlinearity::silu: return body(storage, SigmoidWeighted{1, 0});
      case Nonlinearity::relu: return body(storage, Rectified{1, 0});
      case Nonlinearity::squared_relu: return body(storage, Rectified{0, 1});
      case Nonlinearity::tanh: return body(storage, Tanh{});
    }
  });
}

template <class T, class Function>
void forward(T /*storage*/, Function f, const Tensor& input, const Mask mask,
             const Tensor& output) {
  const Matrix<T> x(input), y(output);
  const Index width = output.columns();
  const bool gated = input.columns() != width;
  for_each_row(
      "activate", input.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const MaskRow keep = mask.channels(r);
        if (gated)
          row.write(&y(r, 0), width,
                    [&](int c) { return f(x(r, c)).value * x(r, width + c) * keep(c); });
        else
          row.write(&y(r, 0), width, [&](int c) { return f(x(r, c)).value * keep(c); });
      });
}

template <class T, class Function>
void backward(T /*storage*/, Function f, const Tensor& input, const Mask mask,
              const Tensor& d_output, const Tensor& d_input) {
  const Matrix<T> x(input), dy(d_output), dx(d_input);
  const Index width = d_output.columns();
  const bool gated = input.columns() != width;
  for_each_row(
      "activate_backward", input.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const MaskRow keep = mask.channels(r);
        if (!gated) {
          row.write(&dx(r, 0), width, [&](int c) { return dy(r, c) * keep(c) * f(x(r, c)).slope; });
          return;
        }
        row.each(width, [&](int c) {
          const float arriving = dy(r, c) * keep(c);
          const Tangent gate = f(x(r, c));
          dx(r, c) = arriving * gate.slope * x(r, width + c);
          dx(r, width + c) = arriving * gate.value;
        });
      });
}

}  // namespace

void activate(const Device& /*device*/, Activation activation, const Tensor& x,
              const Dropout& dropout, const Tensor& y) {
  const Timed timed("activation: forward", moves(x, y));
  with_function(activation.function, x,
                [&](auto storage, auto f) { forward(storage, f, x, Mask(dropout), y); });
}

void activate_backward(const Device& /*device*/, Activation activation, const Tensor& x,
                       const Dropout& dropout, const Tensor& dy, const Tensor& dx) {
  const Timed timed("activation: backward", moves(x, dy, dx));
  with_function(activation.function, x,
                [&](auto storage, auto f) { backward(storage, f, x, Mask(dropout), dy, dx); });
}

}  // namespace proa
