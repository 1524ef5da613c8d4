// The norm, fused with the dropout and the residual in front of it. Backward is fused with the
// gradients of the gain, the shift, the dropped branch and that branch's bias.
//
// A block takes a band of rows, a few at a time, and each thread keeps to one pack of columns. So a
// row is read once and stays in registers, and so do the gain and the column sums.
#include <algorithm>

#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/packs.cuh"
#include "kernels/ops/cuda_twins.hpp"

namespace proa::cuda {
namespace {

constexpr int most_threads = 512;

/// What forward and backward both know of the norm and of their share of the rows.
struct NormRows {
  NormRows(const Norm& norm, const NormSaved& saved, Index rows_in_a_band)
      : gain(norm.gain),
        moments(saved.moments),
        mask(saved.join ? saved.join->dropout : Dropout{}),
        epsilon(norm.epsilon),
        gain_offset(norm.gain_offset),
        per_column(1.0F / static_cast<float>(saved.input.columns())),
        rows(static_cast<int>(saved.input.rows())),
        width(static_cast<int>(saved.input.columns())),
        band_height(static_cast<int>(rows_in_a_band)) {}

  LaunchShape shape() const {
    return {divide_up(rows, band_height),
            static_cast<int>(divide_up(width, warp_size * pack_size)) * warp_size};
  }

  PROA_DEVICE int band_start() const { return block_index() * band_height; }
  PROA_DEVICE int band_end() const { return min(rows, band_start() + band_height); }
  PROA_DEVICE int column() const { return thread_index() * pack_size; }
  /// The threads past the end of a row hold zeros, and only take part in the sums.
  PROA_DEVICE bool has_column() const { return column() < width; }

  /// Zeros if the tensor is absent, or the row lies past the band.
  template <class T>
  PROA_DEVICE Pack<T> load(const Matrix<T>& from, int row) const {
    return from && has_column() && row < band_end() ? load_pack(from, row, column()) : Pack<T>{};
  }

  PROA_DEVICE Values<> load_vector(const Floats& from, float offset = 0) const {
    const Values<> values =
        (from && has_column() ? load_pack(from, 0, column()) : Pack<float>{}).values();
    return generate([&](int i) { return values[i] + offset; });
  }

  PROA_DEVICE float inverse_deviation(float variance) const { return rsqrtf(variance + epsilon); }

  Floats gain, moments;
  portable::Mask mask;
  float epsilon, gain_offset, per_column;
  int rows, width, band_height;
};

template <class Term>
PROA_DEVICE float sum_of_pack(const Term& term) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < pack_size; ++i) sum += term(i);
  return sum;
}

template <class T>
struct ForwardTensors {
  Matrix<T> x, branch, sum, y;
  Floats shift;
};

template <class T>
__global__ void __launch_bounds__(most_threads)
    norm_forward_kernel(const NormRows norm, const ForwardTensors<T> t) {
  constexpr int in_flight = 4;
  const int column = norm.column(), end = norm.band_end();
  const Values<> gain = norm.load_vector(norm.gain, norm.gain_offset);
  const Values<> shift = norm.load_vector(t.shift);

#pragma unroll 1
  for (int first = norm.band_start(); first < end; first += in_flight) {
    Pack<T> x_packs[in_flight], branch_packs[in_flight];
    portable::MaskRow masks[in_flight];
#pragma unroll
    for (int r = 0; r < in_flight; ++r) {
      x_packs[r] = norm.load(t.x, first + r);
      branch_packs[r] = norm.load(t.branch, first + r);
    }
#pragma unroll
    for (int r = 0; r < in_flight; ++r) masks[r] = norm.mask.channels(min(first + r, end - 1));

    Values<> x[in_flight];
#pragma unroll
    for (int r = 0; r < in_flight; ++r) {
      x[r] = x_packs[r].values();
      if (!t.branch || !norm.has_column() || first + r >= end) continue;
      const Values<> branch = branch_packs[r].values(), keep = dropout_factors(masks[r], column);
      x[r] = store_pack(t.sum, first + r, column,
                        generate([&](int i) { return x[r][i] + branch[i] * keep[i]; }));
    }

    const auto row_means = [&](const auto& term) {
      const auto own = generate<in_flight>([&](int r) {
        return norm.has_column() ? sum_of_pack([&](int i) { return term(x[r][i], r); }) : 0;
      });
      const Values<in_flight> sums = block_reduce(own, Add{});
      return generate<in_flight>([&](int r) { return sums[r] * norm.per_column; });
    };
    Values<in_flight> mean{};
    if (t.shift) mean = row_means([](float value, int) { return value; });
    const Values<in_flight> variance =
        row_means([&](float value, int r) { return (value - mean[r]) * (value - mean[r]); });

#pragma unroll
    for (int r = 0; r < in_flight; ++r) {
      if (!norm.has_column() || first + r >= end) continue;
      const float scale = norm.inverse_deviation(variance[r]);
      store_pack(t.y, first + r, column,
                 generate([&](int i) { return (x[r][i] - mean[r]) * scale * gain[i] + shift[i]; }));
      if (thread_index() > 0) continue;
      norm.moments(0, first + r) = mean[r];
      norm.moments(1, first + r) = variance[r];
    }
  }
}

template <class T>
struct BackwardTensors {
  Matrix<T> x, dy, d_bypass, dx;
  /// Absent if the branch's gradient is dx itself.
  Matrix<T> d_branch;
  /// A row for each band, with the sums for the gain, then for the shift and the bias if present.
  Floats band_sums;
  bool has_shift, has_bias;
};

/// With unit = (x - mean) / deviation and g = dy * gain, and with means taken along the row,
/// dx = (g - mean(g) - unit * mean(g * unit)) / deviation. The RMS norm has no mean(g).
template <class T>
__global__ void __launch_bounds__(most_threads)
    norm_backward_kernel(const NormRows norm, const BackwardTensors<T> t) {
  // A row of fp32 takes twice the registers, and has as many bytes in flight as two 16-bit rows.
  constexpr int in_flight = sizeof(T) == 2 ? 2 : 1;
  const int column = norm.column(), end = norm.band_end();
  const Values<> gain = norm.load_vector(norm.gain, norm.gain_offset);
  Values<> d_gain{}, d_shift{}, d_bias{};

#pragma unroll 1
  for (int first = norm.band_start(); first < end; first += in_flight) {
    Pack<T> x_packs[in_flight], dy_packs[in_flight], bypass_packs[in_flight];
    float mean[in_flight], variance[in_flight];
    portable::MaskRow masks[in_flight];
#pragma unroll
    for (int r = 0; r < in_flight; ++r) {
      x_packs[r] = norm.load(t.x, first + r);
      dy_packs[r] = norm.load(t.dy, first + r);
      bypass_packs[r] = norm.load(t.d_bypass, first + r);
      mean[r] = norm.moments(0, min(first + r, end - 1));
      variance[r] = norm.moments(1, min(first + r, end - 1));
    }
#pragma unroll
    for (int r = 0; r < in_flight; ++r) masks[r] = norm.mask.channels(min(first + r, end - 1));

    Values<> unit[in_flight], g[in_flight];
    float scale[in_flight];
    Values<2 * in_flight> sums;
#pragma unroll
    for (int r = 0; r < in_flight; ++r) {
      const Values<> x = x_packs[r].values(), dy = dy_packs[r].values();
      scale[r] = norm.inverse_deviation(variance[r]);
      unit[r] = generate([&](int i) { return (x[i] - mean[r]) * scale[r]; });
      g[r] = generate([&](int i) { return dy[i] * gain[i]; });
      d_gain = generate([&](int i) { return d_gain[i] + dy[i] * unit[r][i]; });
      d_shift = d_shift + dy;
      sums[2 * r] = t.has_shift ? sum_of_pack([&](int i) { return g[r][i]; }) : 0;
      sums[2 * r + 1] = sum_of_pack([&](int i) { return g[r][i] * unit[r][i]; });
    }
    sums = block_reduce(sums, Add{});

#pragma unroll
    for (int r = 0; r < in_flight; ++r) {
      if (!norm.has_column() || first + r >= end) continue;
      const float mean_g = sums[2 * r] * norm.per_column;
      const float mean_g_unit = sums[2 * r + 1] * norm.per_column;
      const Values<> bypass = bypass_packs[r].values();
      const Values<> dx =
          store_pack(t.dx, first + r, column, generate([&](int i) {
                       return scale[r] * (g[r][i] - mean_g - unit[r][i] * mean_g_unit) + bypass[i];
                     }));
      Values<> d_branch = dx;
      if (t.d_branch) {
        const Values<> keep = dropout_factors(masks[r], column);
        d_branch = store_pack(t.d_branch, first + r, column,
                              generate([&](int i) { return dx[i] * keep[i]; }));
      }
      d_bias = d_bias + d_branch;
    }
  }

  if (!norm.has_column()) return;
  int next = column;
  store_pack(t.band_sums, block_index(), next, d_gain);
  if (t.has_shift) store_pack(t.band_sums, block_index(), next += norm.width, d_shift);
  if (t.has_bias) store_pack(t.band_sums, block_index(), next + norm.width, d_bias);
}

bool fits_a_block(const Norm& norm, const Tensor& x) {
  return norm.shards.count == 1 && x.columns() <= most_threads * pack_size;
}

}  // namespace

bool normalize(const Device& device, const Norm& norm, const Tensor& x,
               const ResidualBranch& branch, const Tensor& y, NormSaved& saved) {
  if (!fits_a_block(norm, x) || !takes_packs(device, {x, branch.values, norm.gain, norm.shift}))
    return false;
  saved.input = branch.values ? device.empty_like(x) : x;
  saved.moments = device.empty(2, x.rows());
  // Eight rows are enough to make loading the gain a small part of the traffic.
  const NormRows rows(norm, saved, 8);
  with_storage(x, [&](auto storage) {
    using T = decltype(storage);
    const ForwardTensors<T> tensors{.x = Matrix<T>(x),
                                    .branch = Matrix<T>(branch.values),
                                    .sum = Matrix<T>(saved.input),
                                    .y = Matrix<T>(y),
                                    .shift = Floats(norm.shift)};
    launch(device, "norm_forward", norm_forward_kernel<T>, rows.shape(), rows, tensors);
  });
  return true;
}

bool normalize_backward(const Device& device, const Norm& norm, const NormSaved& saved,
                        const Tensor& dy, const Tensor& d_bypass,
                        const NormParameterGradients& parameters, NormInputGradients& inputs) {
  if (!fits_a_block(norm, dy) || !takes_packs(device, {saved.input, dy, d_bypass, norm.gain}))
    return false;
  const bool drops = saved.join && !saved.join->dropout.changes_nothing();
  const Tensor d_bias = saved.join ? saved.join->d_bias : Tensor();
  inputs.dx = device.empty_like(dy);
  if (saved.join) inputs.d_branch = drops ? device.empty_like(dy) : inputs.dx;

  // Each band writes its own column sums. So bands have at least 16 rows, and there are no more of
  // them than it takes to fill a large GPU.
  constexpr Index least_band_height = 16, enough_bands = 528;
  const NormRows rows(norm, saved,
                      std::max(least_band_height, 2 * divide_up(dy.rows(), 2 * enough_bands)));
  std::vector<Tensor> totals{parameters.d_gain};
  if (norm.shift) totals.push_back(parameters.d_shift);
  if (d_bias) totals.push_back(d_bias);
  const Tensor band_sums =
      device.empty(rows.shape().blocks, static_cast<Index>(totals.size()) * dy.columns());
  with_storage(dy, [&](auto storage) {
    using T = decltype(storage);
    const BackwardTensors<T> tensors{.x = Matrix<T>(saved.input),
                                     .dy = Matrix<T>(dy),
                                     .d_bypass = Matrix<T>(d_bypass),
                                     .dx = Matrix<T>(inputs.dx),
                                     .d_branch = Matrix<T>(drops ? inputs.d_branch : Tensor()),
                                     .band_sums = Floats(band_sums),
                                     .has_shift = static_cast<bool>(norm.shift),
                                     .has_bias = static_cast<bool>(d_bias)};
    launch(device, "norm_backward", norm_backward_kernel<T>, rows.shape(), rows, tensors);
  });
  sum_bands(device, band_sums, totals);
  return true;
}

}  // namespace proa::cuda
