// Matrix products on tiles that stay in cache, where a library call would cost more than it saves.
#pragma once

#include "kernels/matmul.hpp"

namespace proa::cpu {

/// A row-major fp32 tile in host memory.
struct Tile {
  float* data;
  Index stride;

  float& operator()(Index row, Index column) const { return data[row * stride + column]; }
};

/// A left factor, whose elements are read one by one and so may lie either way round.
struct LeftFactor {
  const float* data;
  Index row_step;
  Index depth_step;
};

inline LeftFactor rows_of(const Tile& tile) { return {tile.data, tile.stride, 1}; }
inline LeftFactor columns_of(const Tile& tile) { return {tile.data, 1, tile.stride}; }

struct ProductShape {
  Index rows;     // a multiple of `product_rows`
  Index columns;  // a multiple of `product_columns`
  Index depth;
};

constexpr Index product_rows = 4;
constexpr Index product_columns = 16;

/// c = a b, or c += a b, on the calling thread.
void small_product(const ProductShape& shape, const LeftFactor& a, const Tile& b, const Tile& c,
                   Write write = Write::replace);

}  // namespace proa::cpu
