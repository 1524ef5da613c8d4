// The fp32 matrix product. A task is a block of the result. For each slab of the depth it packs its
// part of b into the level-2 cache, and streams panels of a past it. Each element is summed in one
// order, whatever the threads.
#include <unistd.h>

#include <cstring>

#include "kernels/cpu/register_block.hpp"
#include "kernels/cpu/tasks.hpp"
#include "kernels/matmul_paths.hpp"

namespace proa::cpu {
namespace {

constexpr Index deepest_slab = 512;
constexpr Index panel_rows = 8 * block_rows;
constexpr Index widest_strip = 64;

constexpr Index pieces(Index count, Index piece) { return (count + piece - 1) / piece; }

/// So that the packed part of b fills half of the level-2 cache at the most.
Index widest_task() {
  static const Index columns = sysconf(_SC_LEVEL2_CACHE_SIZE) >= 1 << 20 ? 256 : 128;
  return columns;
}

struct Blocking {
  explicit Blocking(const Product& product)
      : slab(round_up(pieces(product.depth(), pieces(product.depth(), deepest_slab)), line_floats)),
        columns(std::min(widest_task(), round_up(product.c.columns(), widest_strip))) {
    const Index all_rows = product.c.rows(), all_columns = product.c.columns();
    const Index threads = thread_count();
    // A shorter task packs b for fewer rows. Below `tall`, that costs more than balance gains.
    constexpr Index tall = 384, shortest = panel_rows, tasks_for_balance = 8;
    const auto tasks = [&] { return pieces(all_columns, columns) * bands; };
    while (threads > 1 && tasks() < tasks_for_balance * threads && all_rows / bands >= 2 * tall)
      bands *= 2;
    while (tasks() < threads || (tasks() < 2 * threads && tasks() % threads != 0)) {
      const bool can_shorten = all_rows / bands >= 2 * shortest;
      if (can_shorten && (all_rows / bands >= columns || columns == widest_strip))
        bands *= 2;
      else if (columns > widest_strip)
        columns = round_up(columns / 2, widest_strip);
      else
        break;
    }
    // With one slab, a thread keeps b packed from task to task, so short ones cost nothing more.
    if (threads > 1 && product.depth() <= slab && bands >= threads)
      bands = std::max(bands, all_rows / (2 * panel_rows));
    rows = round_up(pieces(all_rows, bands), block_rows);
    bands = pieces(all_rows, rows);
    count = tasks();
  }

  Index slab, columns, rows = 0, bands = 1, count = 0;
};

/// Asks for the cache lines of a rectangle, a few at a time.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const Tile& corner, Index rows, Index columns, Index turns)
      : row_(corner.data),
        stride_(corner.stride),
        rows_(rows),
        columns_(columns),
        lines_a_turn_(pieces(rows * pieces(columns, line_floats), turns)) {}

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
  BlockTask(const Product& product, const Blocking& blocking, const Assignment& given)
      : product_(product),
        slab_(blocking.slab),
        first_row_(given.task % blocking.bands * blocking.rows),
        first_column_(given.task / blocking.bands * blocking.columns),
        rows_(std::min(blocking.rows, product.c.rows() - first_row_)),
        columns_(std::min(blocking.columns, product.c.columns() - first_column_)),
        a_(tile_of(product.a.matrix)),
        b_(tile_of(product.b.matrix)),
        c_(tile_of(product.c).from(first_row_, first_column_)),
        packed_a_{given.scratch, panel_rows},
        packed_b_(given.scratch + deepest_slab * panel_rows),
        b_is_packed_(product.depth() <= slab_ && given.previous >= 0 &&
                     given.previous / blocking.bands == given.task / blocking.bands) {}

  static Index scratch_floats() { return deepest_slab * (panel_rows + widest_task()); }

  void run() {
    for (start_ = 0; start_ < product_.depth(); start_ += slab_) {
      depth_ = std::min(slab_, product_.depth() - start_);
      if (!b_is_packed_) pack_b();
      for (Index row = 0; row < rows_; row += panel_rows) multiply_panel(row);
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

  /// Only a transposed a is packed: its steps along the depth would all hit one cache set.
  void pack_a(Index row, Index count) const {
    for (Index k = 0; k < depth_; ++k) {
      const float* from = &a_(start_ + k, first_row_ + row);
      if (count == panel_rows)
        std::memcpy(&packed_a_(k, 0), from, panel_rows * sizeof(float));
      else
        std::copy_n(from, count, &packed_a_(k, 0));
    }
  }

  Prefetcher after_panel(Index row, Index turns) const {
    const bool last = row + panel_rows >= rows_;
    const Index next = last ? 0 : row + panel_rows, start = last ? start_ + slab_ : start_;
    if (start >= product_.depth()) return {};
    const Index count = std::min(panel_rows, rows_ - next);
    const Index depth = std::min(slab_, product_.depth() - start);
    if (product_.a.transposed) return {a_.from(start, first_row_ + next), depth, count, turns};
    return {a_.from(first_row_ + next, start), count, depth, turns};
  }

  void multiply_panel(Index first) const {
    const Index count = std::min(panel_rows, rows_ - first);
    const bool packed = product_.a.transposed;
    if (packed) pack_a(first, count);
    Prefetcher ahead = after_panel(first, pieces(count, block_rows) * pieces(columns_, strip));
    for (Index row = first; row < first + count; row += block_rows) {
      const LeftFactor left = packed ? columns_of(packed_a_.from(0, row - first))
                                     : rows_of(a_.from(first_row_ + row, start_));
      for (Index column = 0; column < columns_; column += strip) {
        ahead.take_turn();
        with_constant<block_rows>(rows_ - row, [&](auto height) {
          this->template multiply<decltype(height)::value>(left, row, column);
        });
      }
    }
  }

  /// What a block's sum is added to.
  Tile base(Index row, Index column) const {
    if (start_ > 0 || product_.write == Write::add) return c_.from(row, column);
    if (!product_.bias) return {};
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

  const Product& product_;
  Index slab_, first_row_, first_column_, rows_, columns_;
  Tile a_, b_, c_, packed_a_;
  float* packed_b_;
  bool b_is_packed_;
  Index start_ = 0, depth_ = 0;
};

}  // namespace

void matmul(const Device& device, const Product& product) {
  const Blocking blocking(product);
  for_each_task(device, "cpu::matmul", blocking.count, BlockTask<4>::scratch_floats(),
                [&](auto lanes, const Assignment& given) {
                  BlockTask<decltype(lanes)::value>(product, blocking, given).run();
                });
}

}  // namespace proa::cpu
