#include "kernels/ops/norm.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/column_sums.hpp"

namespace proa {

using namespace portable;

namespace {

// A whole row goes through all its phases in one launch. A sharded row needs a sum between them.
enum Phase : unsigned { first_sums = 1, second_sums = 2, output = 4, all_phases = 7 };

template <class T>
void forward(T /*storage*/, unsigned phases, const Norm& norm, const Tensor& input,
             const Tensor& moments, const Tensor& result) {
  const Matrix<T> x(input), y(result);
  const Floats gain(norm.gain), shift(norm.shift), kept(moments);
  const Index columns = input.columns();
  const float share = 1.0F / static_cast<float>(norm.shards.width(input));
  const float epsilon = norm.epsilon, offset = norm.gain_offset;
  for_each_row(
      "norm", input.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        float mean = 0;
        if (phases & first_sums) {
          if (shift) mean = share * row.sum(columns, [&](int c) -> float { return x(r, c); });
          row.once([&] { kept(0, r) = mean; });
        } else {
          mean = kept(0, r);
        }
        if (phases == first_sums) return;
        float variance = 0;
        if (phases & second_sums) {
          variance =
              share * row.sum(columns, [&](int c) { return (x(r, c) - mean) * (x(r, c) - mean); });
          row.once([&] { kept(1, r) = variance; });
        } else {
          variance = kept(1, r);
        }
        if (phases == second_sums) return;
        const float scale = 1 / sqrtf(variance + epsilon);
        const auto scaled = [&](int c) { return (x(r, c) - mean) * scale * (gain[c] + offset); };
        if (shift)
          row.write(&y(r, 0), columns, [&](int c) { return scaled(c) + shift[c]; });
        else
          row.write(&y(r, 0), columns, [&](int c) { return scaled(c); });
      });
}

struct Gradients {
  Tensor dy, d_bypass, dx;
  Tensor projections;  // [2, tokens]: the means of g and of g * unit, where g = dy * gain
};

template <class T>
void backward(T /*storage*/, unsigned phases, const Norm& norm, const Tensor& input,
              const Tensor& moments, const Gradients& gradients) {
  const Matrix<T> x(input), dy(gradients.dy), bypass(gradients.d_bypass), dx(gradients.dx);
  const Floats gain(norm.gain), kept(moments), projections(gradients.projections);
  const Index columns = input.columns();
  const float share = 1.0F / static_cast<float>(norm.shards.width(input));
  const float epsilon = norm.epsilon, offset = norm.gain_offset;
  const bool centred = static_cast<bool>(norm.shift);
  for_each_row(
      "norm_backward", input.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const float mean = kept(0, r), scale = 1 / sqrtf(kept(1, r) + epsilon);
        const auto unit = [&](int c) { return (x(r, c) - mean) * scale; };
        const auto g = [&](int c) { return dy(r, c) * (gain[c] + offset); };
        float level = 0, slope = 0;
        if (phases & first_sums) {
          if (centred) level = share * row.sum(columns, g);
          slope = share * row.sum(columns, [&](int c) { return g(c) * unit(c); });
          row.once([&] {
            projections(0, r) = level;
            projections(1, r) = slope;
          });
        } else {
          level = projections(0, r);
          slope = projections(1, r);
        }
        if (phases == first_sums) return;
        const auto through = [&](int c) { return scale * (g(c) - level - unit(c) * slope); };
        if (bypass)
          row.write(&dx(r, 0), columns, [&](int c) { return through(c) + bypass(r, c); });
        else
          row.write(&dx(r, 0), columns, [&](int c) { return through(c); });
      });
}

template <class T>
void gain_gradient(T /*storage*/, const Device& device, float epsilon, const Tensor& input,
                   const Tensor& moments, const Tensor& d_output, const Tensor& d_gain) {
  const Matrix<T> x(input), dy(d_output);
  const Floats kept(moments);
  const Tensor scales = device.empty(1, input.rows());
  const Floats scale(scales);
  for_each_element(
      "norm_scales", input.rows(),
      KOKKOS_LAMBDA(Index r) { scale[r] = 1 / sqrtf(kept(1, r) + epsilon); });
  add_down_columns(
      device, "norm_gain_gradient", input.rows(), d_gain,
      KOKKOS_LAMBDA(Index r, int c) { return dy(r, c) * (x(r, c) - kept(0, r)) * scale[r]; });
}

/// Returns the moments.
Tensor normalize_rows(const Device& device, const Norm& norm, const Tensor& x, const Tensor& y) {
  Tensor moments = device.empty(2, x.rows());
  const auto run = [&](unsigned phases) {
    with_storage(x, [&](auto storage) { forward(storage, phases, norm, x, moments, y); });
  };
  if (norm.shards.count == 1) {
    run(all_phases);
    return moments;
  }
  run(first_sums);
  norm.shards.sum(moments.row_range(0, 1));
  run(second_sums);
  norm.shards.sum(moments.row_range(1, 1));
  run(output);
  return moments;
}

Tensor input_gradient(const Device& device, const Norm& norm, const NormSaved& saved,
                      const Tensor& dy, const Tensor& d_bypass) {
  const Gradients gradients{dy, d_bypass, device.empty_like(dy), device.empty_like(saved.moments)};
  const auto run = [&](unsigned phases) {
    with_storage(dy, [&](auto storage) {
      backward(storage, phases, norm, saved.input, saved.moments, gradients);
    });
  };
  if (norm.shards.count == 1) {
    run(all_phases);
  } else {
    run(first_sums);
    norm.shards.sum(gradients.projections);
    run(output);
  }
  return gradients.dx;
}

}  // namespace

Tensor normalize(const Device& device, const Norm& norm, const Tensor& x,
                 const ResidualBranch& branch, NormSaved& saved) {
  // With a branch, that is read and the sum is written too.
  const Timed timed("norm: forward", moves(x, x, branch.values, branch.values));
  Tensor y = device.empty_like(x);
  saved.join = branch.values ? std::optional(branch.join) : std::nullopt;
  if constexpr (on_gpu)
    if (cuda::normalize(device, norm, x, branch, y, saved)) return y;
  saved.input = branch.values ? add_dropped(device, x, branch.values, branch.join.dropout) : x;
  saved.moments = normalize_rows(device, norm, saved.input, y);
  return y;
}

NormInputGradients normalize_backward(const Device& device, const Norm& norm,
                                      const NormSaved& saved, const Tensor& dy,
                                      const Tensor& d_bypass,
                                      const NormParameterGradients& parameters) {
  const bool writes_branch = saved.join && !saved.join->dropout.changes_nothing();
  const Timed timed("norm: backward",
                    moves(saved.input, dy, d_bypass, dy, writes_branch ? dy : Tensor()));
  NormInputGradients inputs;
  if constexpr (on_gpu)
    if (cuda::normalize_backward(device, norm, saved, dy, d_bypass, parameters, inputs))
      return inputs;
  inputs.dx = input_gradient(device, norm, saved, dy, d_bypass);
  with_storage(dy, [&](auto storage) {
    gain_gradient(storage, device, norm.epsilon, saved.input, saved.moments, dy, parameters.d_gain);
  });
  if (norm.shift) add_column_sums(device, dy, parameters.d_shift);
  if (saved.join) inputs.d_branch = branch_gradient(device, inputs.dx, *saved.join);
  return inputs;
}

}  // namespace proa
