#include "kernels/ops/newton_schulz.hpp"

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/matmul.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

void normalise(const Device& device, const Tensor& x) {
  const Tensor sum_of_squares = sum_each(device, Summand::square, {x});
  const Timed timed("optimiser", moves(x, x));
  const Floats values(x), squared_norm(sum_of_squares);
  for_each_element(
      "normalise_matrix", x.size(),
      KOKKOS_LAMBDA(Index i) { values[i] /= sqrtf(squared_norm[0]) + 1e-7F; });
}

/// Turns the square of the Gram matrix A into a I + b A + c A A, in place.
void evaluate_polynomial(const Tensor& gram, const Tensor& square) {
  const Timed timed("optimiser", moves(gram, square, square));
  const Floats once(gram), twice(square);
  const Index size = gram.columns();
  for_each_row(
      "newton_schulz", size, KOKKOS_LAMBDA(const Row& row) {
        const auto r = static_cast<int>(row.index);
        row.write(&twice(r, 0), size, [&](int c) {
          return (c == r ? 3.4445F : 0.0F) - 4.7750F * once(r, c) + 2.0315F * twice(r, c);
        });
      });
}

}  // namespace

void newton_schulz(const Device& device, const Tensor& x, Index steps, DType precision) {
  normalise(device, x);
  // A tall matrix is multiplied from the right, so that the Gram matrix is the smaller of the two.
  const bool is_tall = x.rows() > x.columns();
  const Index size = is_tall ? x.columns() : x.rows();
  const Tensor gram = device.empty(size, size), polynomial = device.empty(size, size);
  Tensor current = converted(device, x, precision);
  for (Index step = 0; step < steps; ++step) {
    matmul(device, {{current, is_tall}, {current, !is_tall}, gram});
    const Tensor cast_gram = converted(device, gram, precision);
    matmul(device, {as_stored(cast_gram), as_stored(cast_gram), polynomial});
    evaluate_polynomial(gram, polynomial);
    const MatmulOperand factor = as_stored(converted(device, polynomial, precision));
    const Tensor next = device.empty_like(current);
    matmul(device, is_tall ? Matmul{as_stored(current), factor, next}
                           : Matmul{factor, as_stored(current), next});
    current = next;
  }
  copy(device, current, x);
}

}  // namespace proa
