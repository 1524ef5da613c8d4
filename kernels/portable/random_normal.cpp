#include "kernels/ops/random_normal.hpp"

#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

void fill_normal(const Device& /*device*/, std::uint64_t key, float deviation, Index first_index,
                 Index whole_columns, const Tensor& x) {
  const Floats values(x);
  const Index columns = x.columns();
  for_each_row(
      "fill_normal", x.rows(), KOKKOS_LAMBDA(const Row& row) {
        row.each(columns, [&](int c) {
          // Box and Muller's transform of two 24-bit uniforms, the first in (0, 1].
          const std::uint64_t bits = derive(key, first_index + row.index * whole_columns + c);
          const float radius = static_cast<float>((bits >> 40U) + 1) * 0x1p-24F;
          const float turn = static_cast<float>(bits & 0xFFFFFFU) * 0x1p-24F;
          values(row.index, c) = deviation * sqrtf(-2 * logf(radius)) * cosf(6.2831853F * turn);
        });
      });
}

}  // namespace proa
