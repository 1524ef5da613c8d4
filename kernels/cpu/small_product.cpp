#include "kernels/cpu/small_product.hpp"

#include "kernels/cpu/vector_level.hpp"

namespace proa::cpu {

// Kept out of line, so that callers that flatten do not each carry a copy for every vector level.
[[gnu::noinline]] void small_product(const ProductShape& shape, const LeftFactor& a, const Tile& b,
                                     const Tile& c, Write write) {
  vectorized([=](auto lanes) {
    constexpr int lane_count = decltype(lanes)::value, widest = block_width<lane_count>;
    for (Index column = 0; column < shape.columns; column += widest * lane_count) {
      with_constant<widest>((shape.columns - column) / lane_count, [&](auto width) {
        for (Index row = 0; row < shape.rows; row += block_rows) {
          const Tile target = c.from(row, column);
          with_constant<block_rows>(shape.rows - row, [&](auto height) {
            multiply_block<lane_count, decltype(height)::value, decltype(width)::value>(
                shape.depth, a.from_row(row), b.from(0, column),
                write == Write::add ? target : Tile{}, target);
          });
        }
      });
    }
  });
}

}  // namespace proa::cpu
