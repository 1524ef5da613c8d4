// The activation with its gate and its dropout. Backward also sums the gradient of the bias.
#include "kernels/cuda/for_each_pack.cuh"
#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/nonlinearities.hpp"

namespace proa::cuda {
namespace {

/// What forward and backward both read.
template <class T, bool Gated>
struct ActivationInput {
  struct Loaded {
    Pack<T> x, gated_half;
    portable::MaskRow keep;
  };

  struct Tangents {
    Values<> values, slopes;
  };

  PROA_DEVICE Loaded load(int row, int column) const {
    return {load_pack(x, row, column), Gated ? load_pack(x, row, width + column) : Pack<T>{},
            mask.channels(row)};
  }

  /// The function is chosen here rather than by a template, which would multiply the kernels.
  PROA_DEVICE Tangents evaluate(const Loaded& loaded) const {
    const Values<> inputs = loaded.x.values();
    Tangents result;
    portable::with_nonlinearity(function, [&](auto f) {
#pragma unroll
      for (int i = 0; i < pack_size; ++i) {
        const portable::Tangent tangent = f(inputs[i]);
        result.values[i] = tangent.value;
        result.slopes[i] = tangent.slope;
      }
    });
    return result;
  }

  Nonlinearity function;
  Matrix<T> x;
  int width;
  portable::Mask mask;
};

template <class T, bool Gated>
struct Activate {
  static constexpr int summed = 0;
  using Loaded = typename ActivationInput<T, Gated>::Loaded;

  PROA_DEVICE Loaded load(int row, int column) const { return input.load(row, column); }

  PROA_DEVICE void store(int row, int column, const Loaded& loaded, Values<>* /*sums*/) const {
    const Values<> f = input.evaluate(loaded).values, other = loaded.gated_half.values();
    const Values<> keep = dropout_factors(loaded.keep, column);
    store_pack(y, row, column,
               generate([&](int i) { return (Gated ? f[i] * other[i] : f[i]) * keep[i]; }));
  }

  ActivationInput<T, Gated> input;
  Matrix<T> y;
};

template <class T, bool Gated>
struct ActivateBackward {
  static constexpr int summed = Gated ? 2 : 1;

  struct Loaded {
    typename ActivationInput<T, Gated>::Loaded input;
    Pack<T> dy;
  };

  PROA_DEVICE Loaded load(int row, int column) const {
    return {input.load(row, column), load_pack(dy, row, column)};
  }

  PROA_DEVICE void store(int row, int column, const Loaded& loaded, Values<>* sums) const {
    const auto f = input.evaluate(loaded.input);
    const Values<> other = loaded.input.gated_half.values(), upstream = loaded.dy.values();
    const Values<> keep = dropout_factors(loaded.input.keep, column);
    const Values<> arriving = generate([&](int i) { return upstream[i] * keep[i]; });
    const Values<> d_input =
        generate([&](int i) { return arriving[i] * f.slopes[i] * (Gated ? other[i] : 1); });
    sums[0] = sums[0] + store_pack(dx, row, column, d_input);
    if constexpr (Gated) {
      const Values<> d_other = generate([&](int i) { return arriving[i] * f.values[i]; });
      sums[1] = sums[1] + store_pack(dx, row, input.width + column, d_other);
    }
  }

  ActivationInput<T, Gated> input;
  Matrix<T> dy, dx;
};

/// Calls `body` with the `ActivationInput` of the right type.
template <class Body>
void with_input(Activation activation, const Tensor& x, const Dropout& dropout, const Body& body) {
  with_storage(x, [&](auto storage) {
    using T = decltype(storage);
    const auto columns = static_cast<int>(x.columns());
    const portable::Mask mask(dropout);
    if (activation.gated)
      body(ActivationInput<T, true>{activation.function, Matrix<T>(x), columns / 2, mask});
    else
      body(ActivationInput<T, false>{activation.function, Matrix<T>(x), columns, mask});
  });
}

template <class T, bool Gated>
void launch_forward(const Device& device, const ActivationInput<T, Gated>& input, const Tensor& y) {
  for_each_pack(device, "activate", y.rows(), y.columns(), Activate<T, Gated>{input, Matrix<T>(y)});
}

template <class T, bool Gated>
void launch_backward(const Device& device, const ActivationInput<T, Gated>& input, const Tensor& dy,
                     const Tensor& dx, const Tensor& d_bias) {
  for_each_pack(device, "activate_backward", dy.rows(), dy.columns(),
                ActivateBackward<T, Gated>{input, Matrix<T>(dy), Matrix<T>(dx)}, d_bias);
}

}  // namespace

bool activate(const Device& device, Activation activation, const Tensor& x, const Dropout& dropout,
              const Tensor& y) {
  if (!takes_packs(device, {x, y})) return false;
  with_input(activation, x, dropout, [&](const auto& input) { launch_forward(device, input, y); });
  return true;
}

bool activate_backward(const Device& device, Activation activation, const Tensor& x,
                       const Dropout& dropout, const Tensor& dy, const Tensor& dx,
                       const Tensor& d_bias) {
  if (!takes_packs(device, {x, dy, dx})) return false;
  with_input(activation, x, dropout,
             [&](const auto& input) { launch_backward(device, input, dy, dx, d_bias); });
  return true;
}

}  // namespace proa::cuda
