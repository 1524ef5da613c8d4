// R-Drop (Liang et al., 2021). Each sample passes through the model twice, with different dropout
// masks, and the two predictions p and q are pulled together. The loss is half of the paper's:
//
//     (loss(p) + loss(q)) / 2 + alpha * (KL(p || q) + KL(q || p)) / 4
#include <array>

#include "kernels/ops/divergence.hpp"
#include "kernels/ops/dropout.hpp"
#include "kernels/ops/elementwise.hpp"
#include "model/losses/loss.hpp"

namespace proa::model {

namespace {

class RDropLoss : public Loss {
 public:
  RDropLoss(std::unique_ptr<Loss> of_one_copy, double alpha)
      : of_one_copy_(std::move(of_one_copy)), weight_(static_cast<float>(alpha / 4)) {}

  LossOutput forward(const Device& device, const LossInput& input) const override {
    if (!input.training) return of_one_copy_->forward(device, input);
    Saved saved;
    for (const int which : {0, 1})
      saved.copies[which] = of_one_copy_->forward(device, one_copy(input, which));
    const Tensor losses =
        scaled(device, added(device, saved.copies[0].losses, saved.copies[1].losses), 0.5F);
    // Each copy's view of the divergence has the same value, so each adds half of it.
    for (const int which : {0, 1})
      saved.divergences[which] = add_divergence(device, describe(input, which), 0.5F, losses);
    return {.losses = losses, .saved = saved};
  }

  void backward(const Device& device, const LossInput& input, const LossOutput& output, float scale,
                const Tensor& d_logits) const override {
    const auto& saved = std::any_cast<const Saved&>(output.saved);
    // Each copy's gradient reads the logits of both, which `d_logits` may overwrite.
    const Tensor sum = device.empty_like(input.logits);
    for (const int which : {0, 1}) {
      const Tensor own = rows_of_copy(sum, which);
      of_one_copy_->backward(device, one_copy(input, which), saved.copies[which], scale / 2, own);
      add_divergence_backward(device, describe(input, which), saved.divergences[which], scale, own);
    }
    copy(device, sum, d_logits);
  }

 private:
  struct Saved {
    std::array<LossOutput, 2> copies;
    std::array<Tensor, 2> divergences;
  };

  static Tensor rows_of_copy(const Tensor& both, int which) {
    const Index tokens = both.rows() / 2;
    return both.row_range(which * tokens, tokens);
  }

  static LossInput one_copy(LossInput input, int which) {
    input.logits = rows_of_copy(input.logits, which);
    return input;
  }

  Divergence describe(const LossInput& input, int which) const {
    return {.logits = rows_of_copy(input.logits, which),
            .reference = rows_of_copy(input.logits, 1 - which),
            .labels = input.targets,
            .forward_weight = weight_,
            .reverse_weight = weight_,
            .shards = input.shards};
  }

  std::unique_ptr<Loss> of_one_copy_;
  float weight_;
};

}  // namespace

std::unique_ptr<Loss> with_r_drop(std::unique_ptr<Loss> loss, double alpha) {
  return std::make_unique<RDropLoss>(std::move(loss), alpha);
}

}  // namespace proa::model
