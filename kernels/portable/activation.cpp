#include "kernels/ops/activation.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/loops.hpp"
#include "kernels/portable/mask.hpp"
#include "kernels/portable/nonlinearities.hpp"

namespace proa {

using namespace portable;

namespace {

template <class Body>
void with_function(Nonlinearity function, const Tensor& x, const Body& body) {
  with_storage(
      x, [&](auto storage) { with_nonlinearity(function, [&](auto f) { body(storage, f); }); });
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

void activate(const Device& device, Activation activation, const Tensor& x, const Dropout& dropout,
              const Tensor& y) {
  const Timed timed("activation: forward", moves(x, y));
  if constexpr (on_gpu)
    if (cuda::activate(device, activation, x, dropout, y)) return;
  with_function(activation.function, x,
                [&](auto storage, auto f) { forward(storage, f, x, Mask(dropout), y); });
}

void activate_backward(const Device& device, Activation activation, const Tensor& x,
                       const Dropout& dropout, const Tensor& dy, const Tensor& dx,
                       const Tensor& d_bias) {
  const Timed timed("activation: backward", moves(x, dy, dx, d_bias, d_bias));
  if constexpr (on_gpu)
    if (cuda::activate_backward(device, activation, x, dropout, dy, dx, d_bias)) return;
  with_function(activation.function, x,
                [&](auto storage, auto f) { backward(storage, f, x, Mask(dropout), dy, dx); });
  if (d_bias) add_column_sums(device, dx, d_bias);
}

}  // namespace proa
