#include "kernels/cpu/small_product.hpp"

#include "kernels/cpu/vector_level.hpp"

namespace proa::cpu {
namespace {

template <int LaneCount>
struct Register {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops these attributes from an alias
  typedef float Type __attribute__((vector_size(4 * LaneCount), aligned(4), may_alias));
};

/// Fills columns of c from `column` on, `Width` registers at a time. Returns where it stopped.
template <int LaneCount, int Width>
Index multiply_strips(Index column, const ProductShape& shape, const LeftFactor& a, const Tile& b,
                      const Tile& c, Write write) {
  using Vector = typename Register<LaneCount>::Type;
  for (; column + Index{Width} * LaneCount <= shape.columns; column += Index{Width} * LaneCount) {
    for (Index row = 0; row < shape.rows; row += product_rows) {
      Vector sums[product_rows][Width] = {};
      const float* left = a.data + row * a.row_step;
      for (Index k = 0; k < shape.depth; ++k, left += a.depth_step) {
        const auto* right = reinterpret_cast<const Vector*>(&b(k, column));
#pragma GCC unroll 4
        for (int r = 0; r < product_rows; ++r) {
#pragma GCC unroll 4
          for (int w = 0; w < Width; ++w) sums[r][w] += left[r * a.row_step] * right[w];
        }
      }
#pragma GCC unroll 4
      for (int r = 0; r < product_rows; ++r) {
        auto* target = reinterpret_cast<Vector*>(&c(row + r, column));
#pragma GCC unroll 4
        for (int w = 0; w < Width; ++w) {
          if (write == Write::add) sums[r][w] += target[w];
          target[w] = sums[r][w];
        }
      }
    }
  }
  return column;
}

}  // namespace

// Kept out of line, so that callers that flatten do not each carry a copy for every vector level.
[[gnu::noinline]] void small_product(const ProductShape& shape, const LeftFactor& a, const Tile& b,
                                     const Tile& c, Write write) {
  vectorized([=](auto lanes) {
    constexpr int lane_count = decltype(lanes)::value;
    Index column = 0;
    // Only AVX-512 has the registers for sixteen running sums.
    if constexpr (lane_count == 16)
      column = multiply_strips<lane_count, 4>(column, shape, a, b, c, write);
    column = multiply_strips<lane_count, 2>(column, shape, a, b, c, write);
    multiply_strips<lane_count, 1>(column, shape, a, b, c, write);
  });
}

}  // namespace proa::cpu
