#include "kernels/adam.hpp"

#include <cmath>

#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

/// Advances the moments of one element and returns its direction.
class Direction {
 public:
  Direction(const AdamStep& step, const AdamTensors& state)
      : weight_(state.weight),
        gradient_(state.gradient),
        first_(state.first_moment),
        second_(state.second_moment),
        first_gain_(static_cast<float>(1 - step.beta1)),
        second_gain_(static_cast<float>(1 - step.beta2)),
        first_correction_(correction(step.beta1, step)),
        second_correction_(correction(step.beta2, step)),
        epsilon_(step.epsilon),
        decay_(step.weight_decay),
        scale_(step.gradient_scale) {}

  PROA_INLINE float operator()(Index i) const {
    const float g = scale_ * gradient_[i];
    const float m = first_[i] + first_gain_ * (g - first_[i]);
    const float v = second_[i] + second_gain_ * (g * g - second_[i]);
    first_[i] = m;
    second_[i] = v;
    return m * first_correction_ / (sqrtf(v * second_correction_) + epsilon_) + decay_ * weight_[i];
  }

 private:
  static float correction(double beta, const AdamStep& step) {
    if (!step.corrects_bias) return 1;
    return static_cast<float>(1 / (1 - std::pow(beta, static_cast<double>(step.number))));
  }

  Floats weight_, gradient_, first_, second_;
  float first_gain_, second_gain_, first_correction_, second_correction_, epsilon_, decay_, scale_;
};

template <class T>
void update_as(T /*storage*/, const Direction direction, float rate, const AdamTensors& state) {
  const Floats weight(state.weight);
  const Matrix<T> narrow(state.narrow_weight);
  for_each_element(
      "adam_update", state.weight.size(), KOKKOS_LAMBDA(Index i) {
        const float updated = weight[i] -= rate * direction(i);
        if (sizeof(T) < sizeof(float)) narrow[i] = updated;
      });
}

}  // namespace

void adam_update(const Device& /*device*/, const AdamStep& step, float rate,
                 const AdamTensors& state) {
  const Timed timed("optimiser",
                    moves(state.weight, state.gradient, state.first_moment, state.second_moment,
                          state.weight, state.first_moment, state.second_moment));
  const Direction direction(step, state);
  with_storage(state.narrow_weight,
               [&](auto storage) { update_as(storage, direction, rate, state); });
}

void adam_direction(const Device& /*device*/, const AdamStep& step, const AdamTensors& state) {
  const Timed timed("optimiser",
                    moves(state.weight, state.gradient, state.first_moment, state.second_moment,
                          state.gradient, state.first_moment, state.second_moment));
  const Direction direction(step, state);
  const Floats result(state.gradient);
  for_each_element(
      "adam_direction", state.weight.size(), KOKKOS_LAMBDA(Index i) { result[i] = direction(i); });
}

void descend(const Device& /*device*/, float keep, float rate, const Tensor& direction,
             const Tensor& weight) {
  const Timed timed("optimiser", moves(direction, weight, weight));
  const Floats step(direction), value(weight);
  for_each_element(
      "descend", weight.size(),
      KOKKOS_LAMBDA(Index i) { value[i] = keep * value[i] - rate * step[i]; });
}

}  // namespace proa
