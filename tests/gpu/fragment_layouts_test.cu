// The simulator and our kernels could share a misreading of how the tensor cores spread a matrix
// over a warp. So both are checked against CUTLASS, which states those layouts independently: the
// values are placed as CUTLASS says, and our own wrappers run on them.
#include <gtest/gtest.h>

#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

#include "kernels/cuda/attention/tiles.cuh"

namespace proa::cuda {
namespace {

/// Runs a kernel on one warp, with a copy of `data` that is then copied back.
template <class Data, class... Arguments>
void run_on_a_warp(void (*kernel)(Data*, Arguments...), Data& data, Arguments... arguments) {
  Data* on_device = nullptr;
  check(cudaMalloc(&on_device, sizeof data), "cudaMalloc");
  check(cudaMemcpy(on_device, &data, sizeof data, cudaMemcpyHostToDevice), "cudaMemcpy");
  kernel<<<1, warp_size>>>(on_device, arguments...);
  check(cudaMemcpy(&data, on_device, sizeof data, cudaMemcpyDeviceToHost), "cudaMemcpy");
  cudaFree(on_device);
}

struct ProductOperands {
  float a[warp_size][8], b[warp_size][4], c[warp_size][4];
  /// Where our `Lane` says that each value of c lies.
  int row[warp_size][4], column[warp_size][4];
};

template <class T>
__global__ void multiply_kernel(ProductOperands* data) {
  const int lane = lane_index();
  const auto pair = [](const float* values) { return cast_pair<T>(values[0], values[1]); };
  const float *a = data->a[lane], *b = data->b[lane];
  const std::uint32_t left[4] = {pair(a), pair(a + 2), pair(a + 4), pair(a + 6)};
  multiply_add<T>(left, pair(b), pair(b + 2), data->c[lane]);
  for (int i = 0; i < 4; ++i) {
    data->row[lane][i] = Lane::row(i / 2);
    data->column[lane][i] = Lane::column(0, i);
  }
}

/// Small whole numbers with no symmetry, so that the product is exact and any swap shows.
float entry(int matrix, int index) {
  return static_cast<float>((index * index * 7 + index * matrix) % 23 - 11);
}

/// CUTLASS maps (lane, value) to a column-major index into a[m, k], b[n, k] and c[m, n]. With
/// `swap` = 2, the test itself mixes up a's registers.
template <class T, class Instruction>
int misplaced_products(int swap = 0) {
  using Traits = cute::MMA_Traits<Instruction>;
  ProductOperands data{};
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < 8; ++i)
      data.a[lane][i ^ swap] = entry(1, typename Traits::ALayout{}(lane, i));
    for (int i = 0; i < 4; ++i) data.b[lane][i] = entry(2, typename Traits::BLayout{}(lane, i));
    for (int i = 0; i < 4; ++i) data.c[lane][i] = entry(3, typename Traits::CLayout{}(lane, i));
  }
  run_on_a_warp(multiply_kernel<T>, data);
  int misplaced = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const int index = typename Traits::CLayout{}(lane, i), m = index % 16, n = index / 16;
      float expected = entry(3, index);
      for (int k = 0; k < 16; ++k) expected += entry(1, m + 16 * k) * entry(2, n + 8 * k);
      misplaced +=
          data.c[lane][i] != expected || data.row[lane][i] != m || data.column[lane][i] != n;
    }
  }
  return misplaced;
}

TEST(FragmentLayouts, OfTheMatrixProductAreCutlasss) {
  EXPECT_EQ((misplaced_products<Bf16, cute::SM80_16x8x16_F32BF16BF16F32_TN>()), 0);
  EXPECT_EQ((misplaced_products<F16, cute::SM80_16x8x16_F32F16F16F32_TN>()), 0);
  EXPECT_GT((misplaced_products<F16, cute::SM80_16x8x16_F32F16F16F32_TN>(2)), 100)
      << "a planted fault";
}

struct LoadOperands {
  /// The row that each lane names, and later what each lane receives.
  alignas(16) std::uint16_t values[warp_size][8];
};

__global__ void load_kernel(LoadOperands* data, bool transposes) {
  __shared__ uint4 rows[warp_size];
  auto* own = reinterpret_cast<uint4*>(data->values[lane_index()]);
  // Backwards, so that the rows are not simply where a plain load would find them.
  uint4& row = rows[warp_size - 1 - lane_index()];
  row = *own;
  __syncwarp();
  std::uint32_t words[4];
  transposes ? load_transposed(&row, words) : load_matrices(&row, words);
  *own = {words[0], words[1], words[2], words[3]};
}

/// CUTLASS maps (lane, bit) to a bit of the tile, for the source and for the destination.
template <class Instruction>
int misplaced_loads(bool transposes) {
  using Traits = cute::Copy_Traits<Instruction>;
  LoadOperands data{};
  for (int lane = 0; lane < warp_size; ++lane)
    for (int i = 0; i < 8; ++i) data.values[lane][i] = typename Traits::SrcLayout{}(lane, 16 * i);
  run_on_a_warp(load_kernel, data, transposes);
  int misplaced = 0;
  for (int lane = 0; lane < warp_size; ++lane)
    for (int i = 0; i < 8; ++i)
      misplaced += data.values[lane][i] != typename Traits::DstLayout{}(lane, 16 * i);
  return misplaced;
}

TEST(FragmentLayouts, OfTheMatrixLoadsAreCutlasss) {
  EXPECT_EQ(misplaced_loads<cute::SM75_U32x4_LDSM_N>(false), 0);
  EXPECT_EQ(misplaced_loads<cute::SM75_U16x8_LDSM_T>(true), 0);
  EXPECT_GT(misplaced_loads<cute::SM75_U16x8_LDSM_T>(false), 100) << "a planted fault";
}

}  // namespace
}  // namespace proa::cuda
