// Adafactor's two passes over the gradients of all the matrices. A warp takes a band of 16 rows,
// and moves along it with four columns to a lane.
#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/task_list.cuh"
#include "kernels/ops/cuda_twins.hpp"

namespace proa::cuda {
namespace {

constexpr int warps = 4;
constexpr int band_height = 16;
constexpr int rows_in_flight = 8;
constexpr int strip_width = 4 * warp_size;

struct FactoredTask {
  explicit FactoredTask(const FactoredGradient& matrix)
      : gradient(matrix.gradient),
        by_row(matrix.by_row),
        by_column(matrix.by_column),
        rows(static_cast<int>(matrix.gradient.rows())),
        columns(static_cast<int>(matrix.gradient.columns())) {}

  PROA_INLINE int bands() const { return (rows + band_height - 1) / band_height; }
  PROA_INLINE int strips() const { return (columns + strip_width - 1) / strip_width; }

  /// Zeros outside the matrix.
  PROA_DEVICE Values<4> load(int row, int column) const {
    return load_clipped<4>(&gradient(row, 0), column, row < rows ? columns : 0, 0);
  }

  Floats gradient, by_row, by_column;
  int rows, columns;
};

struct SumTask {
  FactoredTask matrix;
  /// The column sums of each band.
  Floats band_sums;
};

struct DivideTask {
  FactoredTask matrix;
  Floats row_total;
  float whole_rows;
};

PROA_DEVICE int warp_in_grid() { return block_index() * warps + warp_index(); }

template <class Task>
LaunchShape warp_per_unit(const TaskList<Task>& list) {
  return {divide_up(list.units, warps), warps * warp_size};
}

__global__ void __launch_bounds__(warps* warp_size)
    sum_band_squares_kernel(const TaskList<SumTask> list, const GradientSquare square) {
  if (warp_in_grid() >= list.units) return;
  const auto [task, band] = list.find(warp_in_grid());
  const FactoredTask& matrix = task.matrix;
  const int first_row = band * band_height, rows = min(band_height, matrix.rows - first_row);

  Values<band_height> row_sums{};
  for (int column = 4 * lane_index(); column < matrix.columns; column += strip_width) {
    Values<4> column_sums = generate<4>([&](int) { return square.floor * rows; });
#pragma unroll
    for (int first = 0; first < band_height; first += rows_in_flight) {
      Values<4> loaded[rows_in_flight];
#pragma unroll
      for (int r = 0; r < rows_in_flight; ++r)
        loaded[r] = matrix.load(first_row + first + r, column);
#pragma unroll
      for (int r = 0; r < rows_in_flight; ++r) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const float scaled = square.scale * loaded[r][i];
          row_sums[first + r] += scaled * scaled;
          column_sums[i] += scaled * scaled;
        }
      }
    }
    store_clipped(&task.band_sums(band, 0), column, matrix.columns, column_sums);
  }
  row_sums = warp_reduce(row_sums, Add{});
#pragma unroll
  for (int r = 0; r < band_height; ++r)
    if (lane_index() == r && r < rows)
      matrix.by_row[first_row + r] = row_sums[r] + square.floor * matrix.columns;
}

/// Here a warp takes a strip of columns, and adds up all its bands.
__global__ void __launch_bounds__(warps* warp_size)
    add_band_squares_kernel(const TaskList<SumTask> list) {
  if (warp_in_grid() >= list.units) return;
  const auto [task, strip] = list.find(warp_in_grid());
  const FactoredTask& matrix = task.matrix;
  const int column = strip * strip_width + 4 * lane_index();
  Values<4> sums = load_clipped<4>(&matrix.by_column[0], column, matrix.columns, 0);
  for (int first = 0; first < matrix.bands(); first += rows_in_flight) {
    Values<4> loaded[rows_in_flight];
#pragma unroll
    for (int i = 0; i < rows_in_flight; ++i) {
      const int count = first + i < matrix.bands() ? matrix.columns : 0;
      loaded[i] = load_clipped<4>(&task.band_sums(first + i, 0), column, count, 0);
    }
#pragma unroll
    for (const Values<4>& values : loaded) sums = sums + values;
  }
  store_clipped(&matrix.by_column[0], column, matrix.columns, sums);
}

__global__ void __launch_bounds__(warps* warp_size)
    divide_by_factored_root_kernel(const TaskList<DivideTask> list, float scale) {
  if (warp_in_grid() >= list.units) return;
  const auto share = list.find(warp_in_grid());
  const FactoredTask& matrix = share.task.matrix;
  const int first_row = share.unit * band_height;
  const float common = scale * sqrtf(share.task.row_total[0] / share.task.whole_rows);
  const auto row_factors = generate<band_height>(
      [&](int r) { return common * rsqrtf(matrix.by_row[min(first_row + r, matrix.rows - 1)]); });

  for (int column = 4 * lane_index(); column < matrix.columns; column += strip_width) {
    const Values<4> moments = load_clipped<4>(&matrix.by_column[0], column, matrix.columns, 1);
#pragma unroll
    for (int first = 0; first < band_height; first += rows_in_flight) {
      Values<4> loaded[rows_in_flight];
#pragma unroll
      for (int r = 0; r < rows_in_flight; ++r)
        loaded[r] = matrix.load(first_row + first + r, column);
#pragma unroll
      for (int r = 0; r < rows_in_flight; ++r) {
        const int row = first_row + first + r;
        const auto divided = generate<4>(
            [&](int i) { return loaded[r][i] * row_factors[first + r] * rsqrtf(moments[i]); });
        if (row < matrix.rows)
          store_clipped(&matrix.gradient(row, 0), column, matrix.columns, divided);
      }
    }
  }
}

}  // namespace

bool sum_squares_both_ways(const Device& device, GradientSquare square,
                           const std::vector<FactoredGradient>& matrices) {
  if (!device.fast_paths().fused_kernels) return false;
  std::vector<SumTask> tasks;
  std::vector<Tensor> band_sums;
  for (const FactoredGradient& matrix : matrices) {
    const FactoredTask task(matrix);
    tasks.push_back(
        {task, Floats(band_sums.emplace_back(device.empty(task.bands(), task.columns)))});
  }
  const UploadedTasks bands(device, tasks, [](const SumTask& task) { return task.matrix.bands(); });
  launch(device, "sum_band_squares", sum_band_squares_kernel, warp_per_unit(bands.list()),
         bands.list(), square);
  const UploadedTasks strips(device, tasks,
                             [](const SumTask& task) { return task.matrix.strips(); });
  launch(device, "add_band_squares", add_band_squares_kernel, warp_per_unit(strips.list()),
         strips.list());
  return true;
}

bool divide_by_factored_root(const Device& device, float scale,
                             const std::vector<FactoredMoments>& matrices) {
  if (!device.fast_paths().fused_kernels) return false;
  std::vector<DivideTask> tasks;
  for (const auto& [factors, row_total, whole_rows] : matrices)
    tasks.push_back({FactoredTask(factors), Floats(row_total), static_cast<float>(whole_rows)});
  const UploadedTasks bands(device, tasks,
                            [](const DivideTask& task) { return task.matrix.bands(); });
  launch(device, "divide_by_factored_root", divide_by_factored_root_kernel,
         warp_per_unit(bands.list()), bands.list(), scale);
  return true;
}

}  // namespace proa::cuda
