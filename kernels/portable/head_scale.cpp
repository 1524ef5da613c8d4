#include "kernels/ops/head_scale.hpp"

#include "kernels/ops/elementwise.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

template <class T>
void forward(T /*storage*/, const Tensor& factors, const Tensor& input, const Tensor& output) {
  const Matrix<T> x(input), y(output);
  const Floats factor(factors);
  const Index heads = factors.size(), size = input.columns() / heads;
  for_each_row(
      "scale_heads", input.rows() * heads, KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index / heads, head = row.index % heads, first = head * size;
        row.each(size, [&](int c) { y(r, first + c) = factor[head] * x(r, first + c); });
      });
}

template <class T>
void dot_by_head(T /*storage*/, const Tensor& input, const Tensor& d_output, const Tensor& dots) {
  const Matrix<T> x(input), dy(d_output);
  const Floats result(dots);
  const Index heads = dots.columns(), size = input.columns() / heads;
  for_each_row(
      "scale_heads_backward", dots.size(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index / heads, first = row.index % heads * size;
        const float dot = row.sum(size, [&](int c) { return x(r, first + c) * dy(r, first + c); });
        row.once([&] { result[row.index] = dot; });
      });
}

}  // namespace

Tensor scale_heads(const Device& device, const Tensor& factors, const Tensor& x) {
  const Timed timed("head scale", moves(x, x));
  Tensor y = device.empty_like(x);
  with_storage(x, [&](auto storage) { forward(storage, factors, x, y); });
  return y;
}

void scale_heads_backward(const Device& device, const Tensor& x, const Tensor& dy,
                          const Tensor& d_factors) {
  const Timed timed("head scale", moves(x, dy));
  const Tensor dots = device.empty(x.rows(), d_factors.size());
  with_storage(x, [&](auto storage) { dot_by_head(storage, x, dy, dots); });
  add_column_sums(device, dots, d_factors);
}

}  // namespace proa
