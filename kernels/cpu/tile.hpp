#pragma once

#include <utility>

#include "kernels/runtime/tensor.hpp"

namespace proa::cpu {

/// In a cache line, and in the widest register.
constexpr Index line_floats = 16;

constexpr Index round_up(Index count, Index unit) { return divide_up(count, unit) * unit; }

template <int LaneCount>
struct Register {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops these attributes from an alias
  typedef float Type __attribute__((vector_size(4 * LaneCount), aligned(4), may_alias));
};

/// A row-major fp32 tile in host memory.
struct Tile {
  float* data;
  Index stride;

  float& operator()(Index row, Index column) const { return data[row * stride + column]; }
  Tile from(Index row, Index column) const { return {&(*this)(row, column), stride}; }
};

/// An absent tensor gives a null tile.
inline Tile tile_of(const Tensor& tensor) {
  return {static_cast<float*>(tensor.device_address()), tensor.stride()};
}

template <int LaneCount, int... Lane>
void transpose_square(const Tile& from, const Tile& to, std::integer_sequence<int, Lane...>) {
  using Vector = typename Register<LaneCount>::Type;
  constexpr int half = LaneCount / 2;
  Vector rows[LaneCount], next[LaneCount];
#pragma GCC unroll 16
  for (int r = 0; r < LaneCount; ++r) rows[r] = *reinterpret_cast<const Vector*>(&from(r, 0));
    // A transpose is log2(n) perfect shuffles.
#pragma GCC unroll 4
  for (int round = 1; round < LaneCount; round *= 2) {
#pragma GCC unroll 8
    for (int r = 0; r < half; ++r) {
      const Vector low = rows[r], high = rows[r + half];
      next[2 * r] = __builtin_shufflevector(low, high, (Lane / 2 + Lane % 2 * LaneCount)...);
      next[2 * r + 1] =
          __builtin_shufflevector(low, high, (half + Lane / 2 + Lane % 2 * LaneCount)...);
    }
#pragma GCC unroll 16
    for (int r = 0; r < LaneCount; ++r) rows[r] = next[r];
  }
#pragma GCC unroll 16
  for (int r = 0; r < LaneCount; ++r) *reinterpret_cast<Vector*>(&to(r, 0)) = rows[r];
}

/// to(c, r) = from(r, c).
template <int LaneCount>
void transpose(const Tile& from, Index rows, Index columns, const Tile& to) {
  const Index whole_rows = rows - rows % LaneCount, whole_columns = columns - columns % LaneCount;
  for (Index r = 0; r < whole_rows; r += LaneCount)
    for (Index c = 0; c < whole_columns; c += LaneCount)
      transpose_square<LaneCount>(from.from(r, c), to.from(c, r),
                                  std::make_integer_sequence<int, LaneCount>{});
  for (Index r = 0; r < rows; ++r)
    for (Index c = r < whole_rows ? whole_columns : 0; c < columns; ++c) to(c, r) = from(r, c);
}

}  // namespace proa::cpu
