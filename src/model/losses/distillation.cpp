// Token-level distillation (Hinton et al., 2015), in which the student also learns the teacher's
// whole distribution over each token:
//
//     (1 - weight) * loss + weight * temperature^2 * KL(teacher || student)
#include "kernels/ops/divergence.hpp"
#include "kernels/ops/dropout.hpp"
#include "kernels/ops/elementwise.hpp"
#include "model/losses/loss.hpp"

namespace proa::model {

namespace {

class DistillationLoss : public Loss {
 public:
  DistillationLoss(std::unique_ptr<Loss> on_labels, const TeacherLoss& settings)
      : on_labels_(std::move(on_labels)),
        weight_(static_cast<float>(settings.weight)),
        temperature_(static_cast<float>(settings.temperature)) {}

  LossOutput forward(const Device& device, const LossInput& input) const override {
    LossOutput on_labels = on_labels_->forward(device, input);
    if (!input.teacher_logits) return on_labels;  // validation goes by the labels alone
    const Tensor losses = scaled(device, on_labels.losses, 1 - weight_);
    const Tensor divergence = add_divergence(device, describe(input), weight_, losses);
    return {.losses = losses, .saved = Saved{on_labels, divergence}};
  }

  void backward(const Device& device, const LossInput& input, const LossOutput& output, float scale,
                const Tensor& d_logits) const override {
    if (!input.teacher_logits) return on_labels_->backward(device, input, output, scale, d_logits);
    const auto& saved = std::any_cast<const Saved&>(output.saved);
    // Both terms read the logits, which `d_logits` may overwrite.
    const Tensor sum = device.empty_like(input.logits);
    on_labels_->backward(device, input, saved.on_labels, scale * (1 - weight_), sum);
    add_divergence_backward(device, describe(input), saved.divergence, scale * weight_, sum);
    copy(device, sum, d_logits);
  }

 private:
  struct Saved {
    LossOutput on_labels;
    Tensor divergence;
  };

  Divergence describe(const LossInput& input) const {
    return {.logits = input.logits,
            .reference = input.teacher_logits,
            .labels = input.targets,
            .temperature = temperature_,
            // This keeps the gradient's size as the temperature rises.
            .forward_weight = temperature_ * temperature_,
            .shards = input.shards};
  }

  std::unique_ptr<Loss> on_labels_;
  float weight_, temperature_;
};

}  // namespace

std::unique_ptr<Loss> with_distillation(std::unique_ptr<Loss> loss, const TeacherLoss& settings) {
  return std::make_unique<DistillationLoss>(std::move(loss), settings);
}

}  // namespace proa::model
