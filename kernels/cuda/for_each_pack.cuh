// The loop of every elementwise kernel on a [rows, width] matrix.
//
// An `Operation` has two halves, so that a thread can start the loads for several rows before it
// needs the first:
//
//     Loaded load(int row, int column) const;
//     void store(int row, int column, const Loaded& loaded, Values<>* column_sums) const;
//
// `store` may add to `Operation::summed` packs of column sums, which is how a bias's gradient is
// fused into the kernel that makes dy.
#pragma once

#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/packs.cuh"

namespace proa::cuda {

/// A block takes a band of rows in a strip of columns. Its lanes lie along the strip, and its warps
/// take turns at the rows.
struct PackGrid {
  static constexpr int warps = 8;
  static constexpr int rows_in_flight = 4;
  static constexpr int strip_width = warp_size * pack_size;

  int rows, width;
  int band_height, strips;
  /// [bands, summed * width], or absent if nobody wants the column sums.
  Floats band_sums;
};

template <class Operation>
__global__ void __launch_bounds__(PackGrid::warps* warp_size)
    for_each_pack_kernel(const Operation operation, const PackGrid grid) {
  constexpr int warps = PackGrid::warps, in_flight = PackGrid::rows_in_flight;
  const int band = block_index() / grid.strips;
  const int column = block_index() % grid.strips * PackGrid::strip_width + lane_index() * pack_size;
  const int end = column < grid.width ? min(grid.rows, (band + 1) * grid.band_height) : 0;

  Values<> sums[Operation::summed > 0 ? Operation::summed : 1] = {};
#pragma unroll 1
  for (int first = band * grid.band_height + warp_index(); first < end;
       first += warps * in_flight) {
    // A row past the end loads the first one again, which keeps the loads free of branches.
    const auto row_of = [&](int i) { return first + i * warps; };
    typename Operation::Loaded loaded[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      loaded[i] = operation.load(row_of(i) < end ? row_of(i) : first, column);
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      if (row_of(i) < end) operation.store(row_of(i), column, loaded[i], sums);
  }

  if constexpr (Operation::summed > 0) {
    if (!grid.band_sums) return;
    __shared__ Values<> of_warps[Operation::summed][warps][warp_size];
#pragma unroll
    for (int i = 0; i < Operation::summed; ++i) of_warps[i][warp_index()][lane_index()] = sums[i];
    __syncthreads();
    const int which = warp_index();
    if (which >= Operation::summed || column >= grid.width) return;
    Values<> total{};
#pragma unroll
    for (int warp = 0; warp < warps; ++warp) total = total + of_warps[which][warp][lane_index()];
    store_pack(grid.band_sums, band, which * grid.width + column, total);
  }
}

/// If `column_sums` is present, it is fp32 [summed * width], and the sums are added to it.
template <class Operation>
void for_each_pack(const Device& device, const char* name, Index rows, Index width,
                   const Operation& operation, const Tensor& column_sums = {}) {
  // Higher bands leave fewer sums to write and to read back.
  const int band_height = PackGrid::warps * PackGrid::rows_in_flight * (column_sums ? 2 : 1);
  const Index bands = divide_up(rows, band_height);
  const Tensor band_sums = column_sums ? device.empty(bands, Operation::summed * width) : Tensor();
  const PackGrid grid{.rows = static_cast<int>(rows),
                      .width = static_cast<int>(width),
                      .band_height = band_height,
                      .strips = static_cast<int>(divide_up(width, PackGrid::strip_width)),
                      .band_sums = Floats(band_sums)};
  launch(device, name, for_each_pack_kernel<Operation>,
         {bands * grid.strips, PackGrid::warps * warp_size}, operation, grid);
  if (column_sums) sum_bands(device, band_sums, {column_sums});
}

}  // namespace proa::cuda
