#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/packs.cuh"

namespace proa::cuda {
namespace {

// A block takes 32 columns as eight groups of four, and shares their bands among 32 threads each.
constexpr int column_groups = 8, band_groups = 32;
constexpr int block_columns = 4 * column_groups;
constexpr int loads_in_flight = 8;

struct BandSums {
  Floats bands;
  int band_count;
  int width;
  int total_size;
  int blocks_per_total;
  float *first_total, *second_total, *third_total;
  bool adds;
};

__global__ void __launch_bounds__(column_groups* band_groups) sum_bands_kernel(const BandSums job) {
  __shared__ Values<4> parts[band_groups][column_groups];
  const int which = block_index() / job.blocks_per_total;
  const int first_column = block_index() % job.blocks_per_total * block_columns;
  const int column_group = thread_index() % column_groups;
  const int band_group = thread_index() / column_groups;
  const int column = first_column + 4 * column_group;

  Values<4> sums{};
  const int band_count = column < job.width ? job.band_count : 0;
  for (int first = band_group; first < band_count; first += band_groups * loads_in_flight) {
    Pack<float, 4> loaded[loads_in_flight] = {};
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i)
      if (const int band = first + i * band_groups; band < band_count)
        loaded[i] = Pack<float, 4>::load(&job.bands(band, which * job.width + column));
#pragma unroll
    for (const Pack<float, 4>& pack : loaded) sums = sums + pack.values();
  }
  parts[band_group][column_group] = sums;
  __syncthreads();

  if (band_group > 0) return;
  float* total = which == 0 ? job.first_total : (which == 1 ? job.second_total : job.third_total);
  if (job.adds) sums = sums + load_clipped<4>(total, column, job.total_size, 0);
#pragma unroll 8
  for (int group = 1; group < band_groups; ++group) sums = sums + parts[group][column_group];
  store_clipped(total, column, job.total_size, sums);
}

}  // namespace

void sum_bands(const Device& device, const Tensor& bands, const std::vector<Tensor>& totals,
               Write write) {
  const auto count = static_cast<int>(totals.size());
  const auto width = static_cast<int>(bands.columns() / count);
  require(count <= 3 && width % 4 == 0, "there are at most three totals, of whole groups");
  const auto total = [&](int which) {
    return which < count ? static_cast<float*>(totals[which].device_address()) : nullptr;
  };
  const BandSums job{.bands = Floats(bands),
                     .band_count = static_cast<int>(bands.rows()),
                     .width = width,
                     .total_size = static_cast<int>(totals.front().size()),
                     .blocks_per_total = static_cast<int>(divide_up(width, block_columns)),
                     .first_total = total(0),
                     .second_total = total(1),
                     .third_total = total(2),
                     .adds = write == Write::add};
  launch(device, "sum_bands", sum_bands_kernel,
         {count * job.blocks_per_total, column_groups * band_groups}, job);
}

}  // namespace proa::cuda
