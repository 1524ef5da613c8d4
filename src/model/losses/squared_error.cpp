#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/logits.hpp"
#include "model/losses/loss.hpp"

namespace proa::model {

namespace {

/// For regression, where the logits are one column of predicted scores.
class SquaredErrorLoss : public Loss {
 public:
  LossOutput forward(const Device& device, const LossInput& input) const override {
    const Tensor losses = device.empty_like(input.logits);
    const Tensor slopes = device.empty_like(input.logits);
    squared_error(device, input.logits, input.targets, losses, slopes);
    return {.losses = losses, .saved = slopes};
  }

  void backward(const Device& device, const LossInput& /*input*/, const LossOutput& output,
                float scale, const Tensor& d_logits) const override {
    const auto& slopes = std::any_cast<const Tensor&>(output.saved);
    copy(device, scaled(device, slopes, scale), d_logits);
  }
};

}  // namespace

std::unique_ptr<Loss> make_squared_error() { return std::make_unique<SquaredErrorLoss>(); }

}  // namespace proa::model
