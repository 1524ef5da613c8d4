#include "kernels/ops/adam.hpp"

#include <cmath>

#include "kernels/portable/element_rules.hpp"

namespace proa {

using namespace portable;

namespace {

/// Advances the moments of one element and returns its direction.
class Direction {
 public:
  Direction(const AdamStep& step, float weight_decay)
      : first_gain_(static_cast<float>(1 - step.beta1)),
        second_gain_(static_cast<float>(1 - step.beta2)),
        first_correction_(correction(step.beta1, step)),
        second_correction_(correction(step.beta2, step)),
        epsilon_(step.epsilon),
        decay_(weight_decay),
        scale_(step.gradient_scale) {}

  PROA_INLINE float operator()(float weight, float gradient, float& m, float& v) const {
    const float g = scale_ * gradient;
    m += first_gain_ * (g - m);
    v += second_gain_ * (g * g - v);
    return m * first_correction_ / (sqrtf(v * second_correction_) + epsilon_) + decay_ * weight;
  }

 private:
  static float correction(double beta, const AdamStep& step) {
    if (!step.corrects_bias) return 1;
    return static_cast<float>(1 / (1 - std::pow(beta, static_cast<double>(step.number))));
  }

  float first_gain_, second_gain_, first_correction_, second_correction_, epsilon_, decay_, scale_;
};

struct UpdateWeight {
  static constexpr int arrays = 4;
  static constexpr unsigned written = 0b1101;  // from the lowest bit: the weight, m and v
  static constexpr bool may_cast = true;

  Direction direction;
  float learning_rate;

  PROA_INLINE void operator()(float& weight, float gradient, float& m, float& v) const {
    weight -= learning_rate * direction(weight, gradient, m, v);
  }
};

struct KeepDirection {
  static constexpr int arrays = 4;
  static constexpr unsigned written = 0b1110;  // the gradient, m and v
  static constexpr bool may_cast = false;

  Direction direction;

  PROA_INLINE void operator()(float weight, float& gradient, float& m, float& v) const {
    gradient = direction(weight, gradient, m, v);
  }
};

struct Descend {
  static constexpr int arrays = 2;
  static constexpr unsigned written = 0b01;
  static constexpr bool may_cast = false;

  float keep, learning_rate;

  PROA_INLINE void operator()(float& weight, float direction) const {
    weight = keep * weight - learning_rate * direction;
  }
};

std::array<Tensor, 4> arrays_of(const AdamTensors& parameter) {
  return {parameter.weight, parameter.gradient, parameter.first_moment, parameter.second_moment};
}

}  // namespace

void adam_update(const Device& device, const AdamStep& step, float learning_rate,
                 const std::vector<AdamTensors>& parameters) {
  std::vector<ElementTask<UpdateWeight>> tasks;
  for (const AdamTensors& parameter : parameters) {
    const UpdateWeight rule{{step, parameter.weight_decay}, learning_rate};
    tasks.emplace_back(rule, arrays_of(parameter), parameter.cast_weight);
  }
  apply_rules(device, "optimiser", tasks);
}

void adam_direction(const Device& device, const AdamStep& step,
                    const std::vector<AdamTensors>& parameters) {
  std::vector<ElementTask<KeepDirection>> tasks;
  for (const AdamTensors& parameter : parameters)
    tasks.emplace_back(KeepDirection{{step, parameter.weight_decay}}, arrays_of(parameter));
  apply_rules(device, "optimiser", tasks);
}

void descend(const Device& device, const std::vector<Descent>& descents) {
  std::vector<ElementTask<Descend>> tasks;
  for (const auto& [weight, direction, keep, learning_rate] : descents)
    tasks.push_back({{keep, learning_rate}, {weight, direction}});
  apply_rules(device, "optimiser", tasks);
}

}  // namespace proa
