#include "kernels/adafactor.hpp"

#include "kernels/portable/column_sums.hpp"

namespace proa {

using namespace portable;

void sum_squares_both_ways(const Device& device, const Tensor& gradient, float scale, float floor,
                           const Tensor& by_row, const Tensor& by_column) {
  const Timed timed("optimiser", moves(gradient));
  const Floats g(gradient), rows(by_row);
  const Index columns = gradient.columns();
  const auto square = KOKKOS_LAMBDA(Index r, int c) {
    const float scaled = scale * g(r, c);
    return scaled * scaled + floor;
  };
  for_each_row(
      "adafactor_rows", gradient.rows(), KOKKOS_LAMBDA(const Row& row) {
        const float sum = row.sum(columns, [&](int c) { return square(row.index, c); });
        row.once([&] { rows[row.index] = sum; });
      });
  add_down_columns(device, "adafactor_columns", gradient.rows(), by_column, square);
}

void blend(const Device& /*device*/, float keep, float gain, const Tensor& sample,
           const Tensor& average) {
  const Timed timed("optimiser", moves(sample, average, average));
  const Floats fresh(sample), running(average);
  for_each_element(
      "blend", average.size(),
      KOKKOS_LAMBDA(Index i) { running[i] = keep * running[i] + gain * fresh[i]; });
}

void divide_by_factored_root(const Device& /*device*/, float scale, const Tensor& by_row,
                             const Tensor& row_mean, const Tensor& by_column,
                             const Tensor& gradient) {
  const Timed timed("optimiser", moves(gradient, gradient));
  const Floats g(gradient), rows(by_row), mean(row_mean), columns(by_column);
  const Index width = gradient.columns();
  for_each_row(
      "adafactor_direction", gradient.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const float factor = scale * sqrtf(mean[0]) / sqrtf(rows[r]);
        row.each(width, [&](int c) { g(r, c) = g(r, c) * factor / sqrtf(columns[c]); });
      });
}

void divide_by_running_root(const Device& /*device*/, float scale, float floor, float keep,
                            const Tensor& second_moment, const Tensor& gradient) {
  const Timed timed("optimiser", moves(gradient, gradient));
  const Floats g(gradient), running(second_moment);
  for_each_element(
      "adafactor_vector", gradient.size(), KOKKOS_LAMBDA(Index i) {
        const float scaled = scale * g[i];
        running[i] = keep * running[i] + (1 - keep) * (scaled * scaled + floor);
        g[i] = scaled / sqrtf(running[i]);
      });
}

}  // namespace proa
