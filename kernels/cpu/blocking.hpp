// How the CPU's matrix product is cut into tasks. The cuts of the depth follow from the shape
// alone, so each element is summed in one order whatever the threads.
#pragma once

#include "kernels/cpu/register_block.hpp"
#include "kernels/ops/matmul.hpp"

namespace proa::cpu {

constexpr Index deepest_slab = 512;
constexpr Index panel_rows = 8 * block_rows;

/// So that the packed part of b fills half of the level-2 cache at the most.
Index widest_task();

/// Tasks go down the bands of rows first, then across the columns, then through the layers.
struct Blocking {
  Blocking(const Matmul& product, Index threads);

  Index tasks_a_layer() const { return bands * blocks_across; }

  /// A small, deep product is cut into layers of the depth, whose results are added afterwards.
  /// Otherwise every thread would have to read all of one factor.
  Index layers = 1;
  Index layer_depth = 0;
  /// The depth that is packed at a time.
  Index slab = 0;
  Index rows = 0, bands = 1;
  Index columns = 0, blocks_across = 1;
};

}  // namespace proa::cpu
