#include "kernels/ops/dropout.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/loops.hpp"
#include "kernels/portable/mask.hpp"

namespace proa {

using namespace portable;

namespace {

template <class T>
void add_dropped_as(T /*storage*/, const Tensor& residual, const Tensor& input, const Mask mask,
                    const Tensor& output) {
  const Matrix<T> base(residual), x(input), y(output);
  const Index columns = input.columns();
  for_each_row(
      "add_dropped", input.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const MaskRow keep = mask.channels(r);
        if (!base)
          row.write(&y(r, 0), columns, [&](int c) { return x(r, c) * keep(c); });
        else if (mask)
          row.write(&y(r, 0), columns, [&](int c) { return base(r, c) + x(r, c) * keep(c); });
        else
          row.write(&y(r, 0), columns, [&](int c) { return base(r, c) + x(r, c); });
      });
}

}  // namespace

Tensor add_dropped(const Device& device, const Tensor& residual, const Tensor& x,
                   const Dropout& dropout) {
  const Timed timed("dropout and residual", moves(residual, x, x));
  Tensor y = device.empty_like(x);
  if constexpr (on_gpu)
    if (cuda::add_dropped(device, residual, x, dropout, y)) return y;
  with_storage(x, [&](auto storage) { add_dropped_as(storage, residual, x, Mask(dropout), y); });
  return y;
}

Tensor branch_gradient(const Device& device, const Tensor& d_sum, const ResidualJoin& join) {
  Tensor d_branch = dropped(device, d_sum, join.dropout);
  if (join.d_bias) add_column_sums(device, d_branch, join.d_bias);
  return d_branch;
}

}  // namespace proa
