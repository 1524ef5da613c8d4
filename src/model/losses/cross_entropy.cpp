#include "kernels/ops/logits.hpp"
#include "model/losses/loss.hpp"

namespace proa::model {

namespace {

class CrossEntropyLoss : public Loss {
 public:
  CrossEntropyLoss(double label_smoothing, double z_loss)
      : label_smoothing_(static_cast<float>(label_smoothing)),
        z_loss_(static_cast<float>(z_loss)) {}

  LossOutput forward(const Device& device, const LossInput& input) const override {
    const TokenLosses result = cross_entropy(device, describe(input));
    return {.losses = result.losses, .saved = result.logsumexp};
  }

  void backward(const Device& device, const LossInput& input, const LossOutput& output, float scale,
                const Tensor& d_logits) const override {
    const auto& logsumexp = std::any_cast<const Tensor&>(output.saved);
    cross_entropy_backward(device, describe(input), logsumexp, scale, d_logits);
  }

  Tensor forward_and_backward(const Device& device, const LossInput& input, float scale,
                              const Tensor& d_logits) const override {
    return cross_entropy_with_gradient(device, describe(input), scale, d_logits);
  }

 private:
  CrossEntropy describe(const LossInput& input) const {
    return {.logits = input.logits,
            .labels = input.targets,
            .smoothing = input.training ? label_smoothing_ : 0,
            .shards = input.shards,
            .z_loss = input.training ? z_loss_ : 0};
  }

  float label_smoothing_, z_loss_;
};

}  // namespace

std::unique_ptr<Loss> make_cross_entropy(double label_smoothing, double z_loss) {
  return std::make_unique<CrossEntropyLoss>(label_smoothing, z_loss);
}

}  // namespace proa::model
