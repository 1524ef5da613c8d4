#include "kernels/ops/adafactor.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/column_sums.hpp"
#include "kernels/portable/element_rules.hpp"

namespace proa {

using namespace portable;

namespace {

struct BlendAverage {
  static constexpr int arrays = 2;
  static constexpr unsigned written = 0b01;
  static constexpr bool may_cast = false;

  float keep, gain;

  PROA_INLINE void operator()(float& average, float sample) const {
    average = keep * average + gain * sample;
  }
};

struct DivideByRunningRoot {
  static constexpr int arrays = 2;
  static constexpr unsigned written = 0b11;
  static constexpr bool may_cast = false;

  GradientSquare square;
  float keep;

  PROA_INLINE void operator()(float& gradient, float& second_moment) const {
    const float scaled = square.scale * gradient;
    second_moment = keep * second_moment + (1 - keep) * (scaled * scaled + square.floor);
    gradient = scaled / sqrtf(second_moment);
  }
};

void sum_one_both_ways(const Device& device, GradientSquare square,
                       const FactoredGradient& matrix) {
  const Floats g(matrix.gradient), by_row(matrix.by_row);
  const Index rows = matrix.gradient.rows(), columns = matrix.gradient.columns();
  const auto square_at = KOKKOS_LAMBDA(Index r, int c) {
    const float scaled = square.scale * g(r, c);
    return scaled * scaled + square.floor;
  };
  for_each_row(
      "adafactor_rows", rows, KOKKOS_LAMBDA(const Row& row) {
        const float sum = row.sum(columns, [&](int c) { return square_at(row.index, c); });
        row.once([&] { by_row[row.index] = sum; });
      });
  add_down_columns(device, "adafactor_columns", rows, matrix.by_column, square_at);
}

void divide_one(float scale, const FactoredMoments& matrix) {
  const FactoredGradient& factors = matrix.factors;
  const Floats g(factors.gradient), by_row(factors.by_row), by_column(factors.by_column);
  const Floats row_total(matrix.row_total);
  const Index width = factors.gradient.columns();
  const auto whole_rows = static_cast<float>(matrix.whole_rows);
  for_each_row(
      "adafactor_direction", factors.gradient.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const float factor = scale * sqrtf(row_total[0] / whole_rows) / sqrtf(by_row[r]);
        row.each(width, [&](int c) { g(r, c) = g(r, c) * factor / sqrtf(by_column[c]); });
      });
}

}  // namespace

void sum_squares_both_ways(const Device& device, GradientSquare square,
                           const std::vector<FactoredGradient>& matrices) {
  Work work;
  for (const FactoredGradient& matrix : matrices) work.bytes += moves(matrix.gradient).bytes;
  const Timed timed("optimiser", work);
  if constexpr (on_gpu)
    if (cuda::sum_squares_both_ways(device, square, matrices)) return;
  for (const FactoredGradient& matrix : matrices) sum_one_both_ways(device, square, matrix);
}

void blend(const Device& device, const std::vector<Blend>& blends) {
  std::vector<ElementTask<BlendAverage>> tasks;
  for (const auto& [average, sample, keep, gain] : blends)
    tasks.push_back({{keep, gain}, {average, sample}});
  apply_rules(device, "optimiser", tasks);
}

void divide_by_factored_root(const Device& device, float scale,
                             const std::vector<FactoredMoments>& matrices) {
  Work work;
  for (const FactoredMoments& matrix : matrices)
    work.bytes += 2 * moves(matrix.factors.gradient).bytes;
  const Timed timed("optimiser", work);
  if constexpr (on_gpu)
    if (cuda::divide_by_factored_root(device, scale, matrices)) return;
  for (const FactoredMoments& matrix : matrices) divide_one(scale, matrix);
}

void divide_by_running_root(const Device& device, GradientSquare square, float keep,
                            const std::vector<UnfactoredMoment>& vectors) {
  std::vector<ElementTask<DivideByRunningRoot>> tasks;
  for (const auto& [gradient, second_moment] : vectors)
    tasks.push_back({{square, keep}, {gradient, second_moment}});
  apply_rules(device, "optimiser", tasks);
}

}  // namespace proa
