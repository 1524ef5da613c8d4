#include "kernels/ops/logits.hpp"
#include "model/losses/loss.hpp"

namespace proa::model {

namespace {

class CrossEntropyLoss : public Loss {
 public:
  explicit CrossEntropyLoss(double label_smoothing)
      : label_smoothing_(static_cast<float>(label_smoothing)) {}

  LossOutput forward(const Device& device, const LossInput& input) const override {
    const TokenLosses result = cross_entropy(device, describe(input));
    return {.losses = result.losses, .saved = result.logsumexp};
  }

  void backward(const Device& device, const LossInput& input, const LossOutput& output, float scale,
                const Tensor& d_logits) const override {
    cross_entropy_backward(device, describe(input), output.saved, scale, d_logits);
  }

 private:
  CrossEntropy describe(const LossInput& input) const {
    return {.logits = input.logits,
            .labels = input.targets,
            .smoothing = input.training ? label_smoothing_ : 0,
            .shards = input.shards};
  }

  float label_smoothing_;
};

}  // namespace

std::unique_ptr<Loss> make_cross_entropy(double label_smoothing) {
  return std::make_unique<CrossEntropyLoss>(label_smoothing);
}

}  // namespace proa::model
