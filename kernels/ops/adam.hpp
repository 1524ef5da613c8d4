// Each function takes many tensors, so that a GPU launches one kernel for the whole model.
#pragma once

#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

/// With g = gradient_scale * gradient, the moments advance as
///
///     m = beta1 * m + (1 - beta1) * g        v = beta2 * v + (1 - beta2) * g^2
///
/// and the direction of update number k, from 1, is
///
///     (m / (1 - beta1^k)) / (sqrt(v / (1 - beta2^k)) + epsilon) + weight_decay * weight
struct AdamStep {
  double beta1 = 0.9;
  double beta2 = 0.999;
  float epsilon = 1e-8F;
  float gradient_scale = 1;
  Index number = 1;
  /// If false, the two divisions by 1 - beta^k are left out.
  bool corrects_bias = true;
};

/// Contiguous fp32 tensors of one size.
struct AdamTensors {
  Tensor weight, gradient, first_moment, second_moment;
  /// The weight's 16-bit copy, or absent. The copies in one list all have the same type.
  Tensor cast_weight;
  float weight_decay = 0;
};

/// AdamW: weight -= learning_rate * direction, where `learning_rate` is the learning rate. The same
/// kernel refreshes the weight's 16-bit copy.
void adam_update(const Device& device, const AdamStep& step, float learning_rate,
                 const std::vector<AdamTensors>& parameters);

/// Advances the moments and writes the direction into `gradient`, without changing the weight. LAMB
/// needs the direction's norm before it can take the step.
void adam_direction(const Device& device, const AdamStep& step,
                    const std::vector<AdamTensors>& parameters);

/// weight = keep * weight - learning_rate * direction.
struct Descent {
  Tensor weight, direction;
  float keep = 1;
  float learning_rate = 0;
};

void descend(const Device& device, const std::vector<Descent>& descents);

}  // namespace proa
