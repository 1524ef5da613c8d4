#pragma once

#include <memory>
#include <span>
#include <string>

#include "model/stage.hpp"
#include "train/loss_scale.hpp"
#include "train/optimizer.hpp"

namespace proa {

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
  Learner(const Config& config, EmbeddingRows vocabulary, Grid grid);

  Stage& stage() { return stage_; }
  const Grid& grid() const { return stage_.grid(); }
  LossScale& loss_scale() { return loss_scale_; }
  /// The weights and the optimiser's state, named as in a checkpoint.
  std::vector<ShardedTensor> tensors();

  /// Leaves the global batch's gradients, times the loss scale, in the parameters. `samples` is
  /// this replica's share, and may be empty.
  StepResult compute_gradients(std::span<const Sample> samples, Index number = 1);
  /// That, then clipping and update number `number`.
  StepResult step(std::span<const Sample> samples, Index number, double rate);

 private:
  Index micro_batch_;
  double gradient_limit_;
  Stage stage_;
  std::unique_ptr<Optimizer> optimizer_;
  LossScale loss_scale_;
};

}  // namespace proa
