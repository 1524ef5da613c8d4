#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/matmul_paths.hpp"
#include "kernels/portable/loops.hpp"

namespace proa::portable {

void matmul(const Device& device, const Matmul& product) {
  const MatmulOperand &a = product.a, &b = product.b;
  const Tensor& c = product.c;
  const Write write = product.write;
  const Floats left(a.matrix), right(b.matrix), result(c);
  const bool left_transposed = a.transposed, right_transposed = b.transposed;
  const Index depth = a.columns(), columns = c.columns();
  for_each_row(
      "matmul", c.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index i = row.index;
        const auto factor = [&](Index k) { return left_transposed ? left(k, i) : left(i, k); };
        if (write == Write::replace) row.each(columns, [&](int j) { result(i, j) = 0; });
        // Either way the lanes run along the rows of b as it is stored.
        if (right_transposed) {
          for (Index j = 0; j < columns; ++j) {
            const float dot = left_transposed
                                  ? row.sum(depth, [&](int k) { return left(k, i) * right(j, k); })
                                  : row.sum(depth, [&](int k) { return left(i, k) * right(j, k); });
            row.once([&] { result(i, j) += dot; });
          }
        } else {
          for (Index k = 0; k < depth; ++k) {
            const float weight = factor(k);
            row.each(columns, [&](int j) { result(i, j) += weight * right(k, j); });
          }
        }
      });
  if (product.bias) add_bias(device, product.bias, c);
}

}  // namespace proa::portable
