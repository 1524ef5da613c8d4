#pragma once

#include <any>
#include <memory>

#include "kernels/ops/shards.hpp"
#include "kernels/runtime/device.hpp"
#include "model/spec/model_config.hpp"

namespace proa::model {

struct LossInput {
  /// fp32, with a row for each token or sample. A tensor rank has only its shard of the columns.
  /// Under R-Drop, all the rows of the first pass are followed by those of the second.
  Tensor logits;
  /// One for each token or sample: an int32 label, or an fp32 score. A negative label is ignored.
  Tensor targets;
  Shards shards;
  /// Regularisation, such as label smoothing, applies in training only.
  bool training = false;
  /// For distillation, the teacher's logits for the same tokens, sharded in the same way.
  Tensor teacher_logits;
};

struct LossOutput {
  /// fp32, one for each target. The trainer divides their sum by the count in the global batch.
  Tensor losses;
  /// Whatever backward needs.
  std::any saved;
};

/// Turns a head's logits into a loss for each target. Targets are independent, so a head may pass
/// them in chunks.
class Loss {
 public:
  Loss() = default;
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;
  virtual ~Loss() = default;

  virtual LossOutput forward(const Device& device, const LossInput& input) const = 0;
  /// Sets d_logits to `scale` times the gradient. d_logits may be the same tensor as the logits, or
  /// a 16-bit tensor.
  virtual void backward(const Device& device, const LossInput& input, const LossOutput& output,
                        float scale, const Tensor& d_logits) const = 0;
  /// Does both, and returns the losses. A loss may fuse the two, and may overwrite the logits.
  virtual Tensor forward_and_backward(const Device& device, const LossInput& input, float scale,
                                      const Tensor& d_logits) const {
    const LossOutput output = forward(device, input);
    backward(device, input, output, scale, d_logits);
    return output.losses;
  }
};

/// What a head predicts, which decides its loss.
enum class Prediction { token, label, score };

std::unique_ptr<Loss> make_loss(Prediction prediction, const ModelConfig& model);

}  // namespace proa::model
