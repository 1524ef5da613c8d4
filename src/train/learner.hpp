#pragma once

#include <memory>
#include <span>
#include <string>

#include "model/parameters/gradient_buffers.hpp"
#include "model/stage.hpp"
#include "train/optim/loss_scale.hpp"
#include "train/optim/optimizer.hpp"

namespace proa::train {

struct StepResult {
  /// The mean over the global batch's target tokens, plus that over its samples' answers.
  double loss = 0;
  /// Before clipping.
  double gradient_norm = 0;
  double tokens = 0;
  /// What was not finite. If it is not empty, no rank changed anything.
  std::string overflow;
};

/// A stage with its optimiser: all that one training step needs.
class Learner {
 public:
  /// Collective. The weights start as zeros.
  Learner(const deck::Config& config, model::EmbeddingRows vocabulary, const parallel::Grid& grid);

  model::Stage& stage() { return stage_; }
  const parallel::Grid& grid() const { return stage_.grid(); }
  LossScale& loss_scale() { return loss_scale_; }
  /// The weights and the optimiser's state, named as in a checkpoint.
  std::vector<parallel::ShardedTensor> tensors();

  /// Leaves the global batch's gradients, times the loss scale, in the parameters. `samples` is
  /// this replica's share, and may be empty.
  StepResult compute_gradients(std::span<const Sample> samples, Index number = 1);
  /// That, then clipping and update number `number`.
  StepResult step(std::span<const Sample> samples, Index number, double rate);

 private:
  Index micro_batch_;
  double gradient_limit_;
  model::Stage stage_;
  model::GradientBuffers gradients_;
  std::unique_ptr<Optimizer> optimizer_;
  LossScale loss_scale_;
};

}  // namespace proa::train
