// x transpose(W) for an x of few rows, as in a decoding step. Packing W would cost as much as using
// it, so the roles are swapped: x is packed, and W streams past once, as it lies. Each element is
// summed as `matmul` sums it, so a row's result does not depend on how many rows there are.
#include "kernels/cpu/blocking.hpp"
#include "kernels/cpu/tasks.hpp"
#include "kernels/ops/matmul_paths.hpp"

namespace proa::cpu {
namespace {

constexpr Index strip_width = 4 * line_floats;

/// x transposed and padded with zeros, in strips that lie one after another.
class TurnedRows {
 public:
  TurnedRows(const Device& device, const Tensor& x)
      : depth_(x.columns()),
        width_(round_up(x.rows(), line_floats)),
        memory_(device.empty(depth_, width_)) {
    for_each_task(device, "cpu::turn_rows", width_ / line_floats, 0,
                  [&](auto lanes, const Assignment& given) {
                    const Index first = given.task * line_floats,
                                count = std::min(line_floats, x.rows() - first);
                    const Tile to = from_column(first);
                    for (Index k = 0; count < line_floats && k < depth_; ++k)
                      std::fill_n(&to(k, 0), line_floats, 0.0F);
                    transpose<decltype(lanes)::value>(tile_of(x).from(first, 0), count, depth_, to);
                  });
  }

  Index width() const { return width_; }
  Tile from_column(Index column) const {
    const Index start = column - column % strip_width;
    return {tile_of(memory_).data + start * depth_ + column - start,
            std::min(strip_width, width_ - start)};
  }

 private:
  Index depth_, width_;
  Tensor memory_;
};

/// A few rows of W times all of x.
template <int LaneCount, int Rows>
void multiply_rows(const Tile& weights, const TurnedRows& x, Index depth, Index slab,
                   const Tile& sums) {
  constexpr int widest = block_width<LaneCount>;
  // The next rows of W are asked for at the rate at which these are used up.
  auto ahead =
      reinterpret_cast<std::uintptr_t>(weights.data) + Rows * weights.stride * sizeof(float);
  const Index stride =
      divide_up(Rows * sizeof(float), divide_up(x.width(), Index{widest} * LaneCount));
  const auto prefetch = [&] {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it runs past the end of W, where no pointer may
    __builtin_prefetch(reinterpret_cast<const void*>(ahead += stride), 0, 2);
  };
  for (Index start = 0; start < depth; start += slab) {
    for (Index column = 0; column < x.width(); column += Index{widest} * LaneCount) {
      const Tile target = sums.from(0, column);
      with_constant<widest>((x.width() - column) / LaneCount, [&](auto width) {
        multiply_block<LaneCount, Rows, decltype(width)::value>(
            std::min(slab, depth - start), rows_of(weights.from(0, start)),
            x.from_column(column).from(start, 0), target, target, prefetch);
      });
    }
  }
}

}  // namespace

bool has_few_rows(const Matmul& product) {
  // With fewer, most lanes would hold padding; with more, packing W pays. x must stay in cache.
  constexpr Index least = 9, most = 128;
  const Index rows = product.c.rows();
  return !product.a.transposed && product.b.transposed && product.write == Write::replace &&
         rows >= least && rows <= most && rows * product.depth() <= deepest_slab * widest_task();
}

void matmul_few_rows(const Device& device, const Matmul& product) {
  const TurnedRows x(device, product.a.matrix);
  const Index outputs = product.c.columns(), slab = Blocking(product, 1).slab;
  const Tile weights = tile_of(product.b.matrix), bias = tile_of(product.bias);
  for_each_task(
      device, "cpu::matmul_few_rows", divide_up(outputs, panel_rows), panel_rows * x.width(),
      [&](auto lanes, const Assignment& given) {
        constexpr int lane_count = decltype(lanes)::value;
        const Index first = given.task * panel_rows, count = std::min(panel_rows, outputs - first);
        const Tile sums{given.scratch, x.width()};
        for (Index row = 0; row < count; ++row)
          std::fill_n(&sums(row, 0), x.width(), bias.data ? bias(0, first + row) : 0);
        for (Index row = 0; row < count; row += block_rows)
          with_constant<block_rows>(count - row, [&](auto height) {
            multiply_rows<lane_count, decltype(height)::value>(
                weights.from(first + row, 0), x, product.depth(), slab, sums.from(row, 0));
          });
        transpose<lane_count>(sums, count, product.c.rows(), tile_of(product.c).from(0, first));
      });
}

}  // namespace proa::cpu
