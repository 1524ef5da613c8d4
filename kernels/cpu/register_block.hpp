// The innermost loop of every CPU matrix product: a block of the result held in vector registers.
#pragma once

#include <type_traits>

#include "kernels/cpu/tile.hpp"

namespace proa::cpu {

/// A left factor, whose elements are read one by one and so may lie either way round.
struct LeftFactor {
  const float* data;
  Index row_step;
  Index depth_step;

  LeftFactor from_row(Index row) const { return {data + row * row_step, row_step, depth_step}; }
};

inline LeftFactor rows_of(const Tile& tile) { return {tile.data, tile.stride, 1}; }
inline LeftFactor columns_of(const Tile& tile) { return {tile.data, 1, tile.stride}; }

constexpr int block_rows = 6;
/// Registers across a block. Only AVX-512 has enough for 24 running sums.
template <int LaneCount>
constexpr int block_width = LaneCount == 16 ? 4 : 2;

struct Idle {
  void operator()() const {}
};

/// c = a b + base, for `Rows` rows and `Width` registers. `depth` is above zero. `base` may be
/// null, c itself, or one row with a stride of zero. `meanwhile` is called once for each level of
/// the depth.
template <int LaneCount, int Rows, int Width, class Meanwhile = Idle>
void multiply_block(Index depth, const LeftFactor& a, const Tile& b, const Tile& base,
                    const Tile& c, Meanwhile&& meanwhile = {}) {
  using Vector = typename Register<LaneCount>::Type;
  Vector sums[Rows][Width] = {};
  const float *left = a.data, *right = b.data;
  // Not unrolled, since GCC would then spill its sums.
  do {
    Vector across[Width];
#pragma GCC unroll 4
    for (int w = 0; w < Width; ++w) across[w] = reinterpret_cast<const Vector*>(right)[w];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int w = 0; w < Width; ++w) sums[r][w] += left[r * a.row_step] * across[w];
    }
    meanwhile();
    left += a.depth_step;
    right += b.stride;
  } while (--depth > 0);
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int w = 0; w < Width; ++w) {
      if (base.data) sums[r][w] += reinterpret_cast<const Vector*>(&base(r, 0))[w];
      reinterpret_cast<Vector*>(&c(r, 0))[w] = sums[r][w];
    }
  }
}

/// Calls `body` with `count`, from 1 to `Most`, as a constant.
template <int Most, class Body>
void with_constant(Index count, const Body& body) {
  if (count >= Most) return body(std::integral_constant<int, Most>{});
  if constexpr (Most > 1) with_constant<Most - 1>(count, body);
}

}  // namespace proa::cpu
