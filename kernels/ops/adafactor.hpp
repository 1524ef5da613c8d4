// Adafactor keeps running means of the squared gradient by row and by column, not by element.
// All tensors are contiguous fp32. Each function takes many of them, so that a GPU launches its
// kernels once for the whole model.
#pragma once

#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

/// The square of a gradient is taken as (scale * gradient)^2 + floor.
struct GradientSquare {
  float scale = 1;
  float floor = 0;
};

/// A matrix's gradient, with one value for each of its rows and for each of its columns.
struct FactoredGradient {
  Tensor gradient, by_row, by_column;
};

/// by_row[r] = the sum of the squares over row r, and by_column[c] += their sum over column c.
void sum_squares_both_ways(const Device& device, GradientSquare square,
                           const std::vector<FactoredGradient>& matrices);

/// average = keep * average + gain * sample.
struct Blend {
  Tensor average, sample;
  float keep = 0;
  float gain = 1;
};

void blend(const Device& device, const std::vector<Blend>& blends);

struct FactoredMoments {
  FactoredGradient factors;
  /// A single value: the sum of `by_row` over the whole matrix, including other ranks' shards.
  Tensor row_total;
  Index whole_rows = 1;
};

/// gradient[r, c] *= scale / sqrt(by_row[r] / (row_total / whole_rows) * by_column[c]).
void divide_by_factored_root(const Device& device, float scale,
                             const std::vector<FactoredMoments>& matrices);

/// A vector's gradient and second moment. Adafactor factors the moments of matrices only.
struct UnfactoredMoment {
  Tensor gradient, second_moment;
};

/// second_moment = keep * second_moment + (1 - keep) * square, and then the gradient becomes
/// scale * gradient / sqrt(second_moment).
void divide_by_running_root(const Device& device, GradientSquare square, float keep,
                            const std::vector<UnfactoredMoment>& vectors);

}  // namespace proa
