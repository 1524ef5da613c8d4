// Matrix products on tiles that stay in cache, where packing would cost more than it saves.
#pragma once

#include "kernels/cpu/register_block.hpp"
#include "kernels/ops/matmul.hpp"

namespace proa::cpu {

struct ProductShape {
  Index rows;
  Index columns;  // a multiple of `line_floats`
  Index depth;
};

/// c = a b, or c += a b, on the calling thread.
void small_product(const ProductShape& shape, const LeftFactor& a, const Tile& b, const Tile& c,
                   Write write = Write::replace);

}  // namespace proa::cpu
