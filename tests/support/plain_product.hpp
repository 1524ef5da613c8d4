// Random matrix products, and their definition in double precision.
#pragma once

#include "kernels/ops/matmul.hpp"
#include "support/environment.hpp"

namespace proa::testing {

/// Either factor may be transposed, and the result is replaced, added to, or given a bias.
constexpr int product_variants = 12;

struct ProductCase {
  Index rows, depth, columns;
  int variant;
};

inline Matmul random_product(const ProductCase& shape, DType type) {
  const auto view = [](Index rows, Index columns, int key, DType element) {
    return random_tensor(rows, columns + 3, key, element).column_range(2, columns);
  };
  const auto factor = [&](Index rows, Index columns, int bit) {
    return (shape.variant & bit) != 0 ? transposed(view(columns, rows, bit, type))
                                      : as_stored(view(rows, columns, bit, type));
  };
  const int ending = shape.variant % product_variants / 4;
  return {factor(shape.rows, shape.depth, 1), factor(shape.depth, shape.columns, 2),
          view(shape.rows, shape.columns, 3, type), ending == 1 ? Write::add : Write::replace,
          ending == 2 ? random_tensor(1, shape.columns, 4) : Tensor()};
}

inline std::vector<float> plain_product(const Matmul& product) {
  const Index m = product.c.rows(), k = product.depth(), n = product.c.columns();
  const std::vector<float> a = device().download(product.a.matrix);
  const std::vector<float> b = device().download(product.b.matrix);
  const auto bias = product.bias ? device().download(product.bias) : std::vector<float>(n);
  std::vector<float> c = device().download(product.c);
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) {
      double sum = product.write == Write::add ? c[i * n + j] : bias[j];
      for (Index l = 0; l < k; ++l)
        sum += double{a[product.a.transposed ? l * m + i : i * k + l]} *
               b[product.b.transposed ? j * k + l : l * n + j];
      c[i * n + j] = static_cast<float>(sum);
    }
  }
  return c;
}

}  // namespace proa::testing
