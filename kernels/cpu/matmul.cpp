// The fp32 matrix product. A task is a block of the result. For each slab of the depth it packs its
// part of b into the level-2 cache, and streams panels of a past it.
#include <cstring>

#include "kernels/cpu/blocking.hpp"
#include "kernels/cpu/host_row.hpp"
#include "kernels/cpu/tasks.hpp"
#include "kernels/ops/matmul_paths.hpp"

namespace proa::cpu {
namespace {

/// Asks for the cache lines of a rectangle, a few at a time.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const Tile& corner, Index rows, Index columns, Index turns)
      : row_(corner.data),
        stride_(corner.stride),
        rows_(rows),
        columns_(columns),
        lines_a_turn_(divide_up(rows * divide_up(columns, line_floats), turns)) {}

  void take_turn() {
    for (Index line = 0; line < lines_a_turn_ && rows_ > 0; ++line) {
      __builtin_prefetch(row_ + column_, 0, 2);
      if ((column_ += line_floats) < columns_) continue;
      column_ = 0;
      if (--rows_ > 0) row_ += stride_;
    }
  }

 private:
  const float* row_ = nullptr;
  Index stride_ = 0, rows_ = 0, columns_ = 0, lines_a_turn_ = 0, column_ = 0;
};

template <int LaneCount>
class BlockTask {
 public:
  /// `partials` has the results of all layers but the first, one below the other.
  BlockTask(const Matmul& product, const Blocking& blocking, const Tile& partials,
            const Assignment& given)
      : product_(product),
        slab_(blocking.slab),
        layer_(given.task / blocking.tasks_a_layer()),
        first_(layer_ * blocking.layer_depth),
        end_(std::min(first_ + blocking.layer_depth, product.depth())),
        first_row_(given.task % blocking.bands * blocking.rows),
        first_column_(given.task / blocking.bands % blocking.blocks_across * blocking.columns),
        rows_(std::min(blocking.rows, product.c.rows() - first_row_)),
        columns_(std::min(blocking.columns, product.c.columns() - first_column_)),
        a_(tile_of(product.a.matrix)),
        b_(tile_of(product.b.matrix)),
        c_(layer_ == 0
               ? tile_of(product.c).from(first_row_, first_column_)
               : partials.from((layer_ - 1) * product.c.rows() + first_row_, first_column_)),
        packed_a_{given.scratch, panel_rows},
        packed_b_(given.scratch + deepest_slab * panel_rows),
        b_is_packed_(end_ - first_ <= slab_ && given.previous >= 0 &&
                     given.previous / blocking.bands == given.task / blocking.bands),
        prefetches_b_(blocking.layers > 1 && !product.b.transposed) {}

  static Index scratch_floats() { return deepest_slab * (panel_rows + widest_task()); }

  void run() {
    for (start_ = first_; start_ < end_; start_ += slab_) {
      depth_ = std::min(slab_, end_ - start_);
      if (!b_is_packed_) pack_b();
      Prefetcher next_b = after_slab();
      for (Index row = 0; row < rows_; row += panel_rows) multiply_panel(row, next_b);
    }
  }

 private:
  static constexpr int width = block_width<LaneCount>;
  static constexpr Index strip = Index{width} * LaneCount;

  Tile packed_strip(Index column) const { return {packed_b_ + column * depth_, strip}; }

  void pack_b() const {
    const Index whole = columns_ - columns_ % strip;
    if (whole < columns_) std::fill_n(packed_strip(whole).data, depth_ * strip, 0.0F);
    if (product_.b.transposed) {
      for (Index column = 0; column < columns_; column += strip)
        transpose<LaneCount>(b_.from(first_column_ + column, start_),
                             std::min(strip, columns_ - column), depth_, packed_strip(column));
      return;
    }
    using Vector = typename Register<LaneCount>::Type;
    for (Index k = 0; k < depth_; ++k) {
      const float* from = &b_(start_ + k, first_column_);
      for (Index column = 0; column < whole; column += strip)
        for (int w = 0; w < width; ++w)
          reinterpret_cast<Vector*>(&packed_strip(column)(k, 0))[w] =
              reinterpret_cast<const Vector*>(from + column)[w];
      if (whole < columns_) std::copy(from + whole, from + columns_, &packed_strip(whole)(k, 0));
    }
  }

  /// Along the depth, a transposed a hits few cache sets.
  void pack_a(Index row, Index count) const {
    for (Index k = 0; k < depth_; ++k) {
      const float* from = &a_(start_ + k, first_row_ + row);
      if (count == panel_rows)
        std::memcpy(&packed_a_(k, 0), from, panel_rows * sizeof(float));
      else
        std::copy_n(from, count, &packed_a_(k, 0));
    }
  }

  Index blocks_in(Index rows) const {
    return divide_up(rows, block_rows) * divide_up(columns_, strip);
  }

  Prefetcher after_slab() const {
    const Index next = start_ + slab_;
    if (!prefetches_b_ || next >= end_) return {};
    return {b_.from(next, first_column_), std::min(slab_, end_ - next), columns_, blocks_in(rows_)};
  }

  Prefetcher after_panel(Index row, Index turns) const {
    const bool last = row + panel_rows >= rows_;
    const Index next = last ? 0 : row + panel_rows, start = last ? start_ + slab_ : start_;
    if (start >= end_) return {};
    const Index count = std::min(panel_rows, rows_ - next);
    const Index depth = std::min(slab_, end_ - start);
    if (product_.a.transposed) return {a_.from(start, first_row_ + next), depth, count, turns};
    return {a_.from(first_row_ + next, start), count, depth, turns};
  }

  LeftFactor left_factor(Index panel, Index row) const {
    return product_.a.transposed ? columns_of(packed_a_.from(0, row - panel))
                                 : rows_of(a_.from(first_row_ + row, start_));
  }

  void multiply_panel(Index first, Prefetcher& next_b) const {
    const Index count = std::min(panel_rows, rows_ - first);
    if (product_.a.transposed) pack_a(first, count);
    Prefetcher next_a = after_panel(first, blocks_in(count));
    for (Index row = first; row < first + count; row += block_rows) {
      const LeftFactor left = left_factor(first, row);
      for (Index column = 0; column < columns_; column += strip) {
        next_a.take_turn();
        next_b.take_turn();
        with_constant<block_rows>(rows_ - row, [&](auto height) {
          this->template multiply<decltype(height)::value>(left, row, column);
        });
      }
    }
  }

  /// What a block's sum is added to.
  Tile base(Index row, Index column) const {
    if (start_ > first_ || (layer_ == 0 && product_.write == Write::add))
      return c_.from(row, column);
    if (layer_ > 0 || !product_.bias) return {};
    return {tile_of(product_.bias).data + first_column_ + column, 0};
  }

  template <int Rows>
  void multiply(const LeftFactor& left, Index row, Index column) const {
    const Tile target = c_.from(row, column), under = base(row, column);
    const Index count = std::min(strip, columns_ - column);
    for (int r = 0; r < Rows; ++r)
      for (Index c = 0; c < count; c += line_floats) __builtin_prefetch(&target(r, c), 1, 2);
    float spill[Rows * strip];
    const bool whole = count == strip;
    multiply_block<LaneCount, Rows, width>(depth_, left, packed_strip(column),
                                           whole ? under : Tile{},
                                           whole ? target : Tile{spill, strip});
    for (int r = 0; r < Rows && !whole; ++r)
      for (Index c = 0; c < count; ++c)
        target(r, c) = spill[r * strip + c] + (under.data ? under(r, c) : 0);
  }

  const Matmul& product_;
  Index slab_, layer_, first_, end_, first_row_, first_column_, rows_, columns_;
  Tile a_, b_, c_, packed_a_;
  float* packed_b_;
  bool b_is_packed_, prefetches_b_;
  Index start_ = 0, depth_ = 0;
};

void add_layers(const Device& device, const Tensor& partials, const Tensor& result) {
  const Index rows = result.rows(), columns = result.columns();
  const Tile from = tile_of(partials), to = tile_of(result);
  for_each_task(device, "cpu::add_layers", divide_up(rows, line_floats), 0,
                [&](auto /*lanes*/, const Assignment& given) {
                  for (Index row = given.task * line_floats;
                       row < std::min(rows, (given.task + 1) * line_floats); ++row)
                    for (Index below = row; below < partials.rows(); below += rows)
                      HostRow().each(columns, [&](int c) { to(row, c) += from(below, c); });
                });
}

}  // namespace

void matmul(const Device& device, const Matmul& product) {
  if (has_few_rows(product)) return matmul_few_rows(device, product);
  const Blocking blocking(product, thread_count());
  const Tensor partials =
      device.empty((blocking.layers - 1) * product.c.rows(), product.c.columns());
  for_each_task(
      device, "cpu::matmul", blocking.layers * blocking.tasks_a_layer(),
      BlockTask<4>::scratch_floats(), [&](auto lanes, const Assignment& given) {
        BlockTask<decltype(lanes)::value>(product, blocking, tile_of(partials), given).run();
      });
  if (blocking.layers > 1) add_layers(device, partials, product.c);
}

}  // namespace proa::cpu
