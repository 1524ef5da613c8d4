#pragma once

#include <memory>
#include <vector>

#include "deck/config.hpp"
#include "model/parameters/parameter_set.hpp"

namespace proa::train {

/// The values that change from one optimiser step to the next.
struct UpdateRule {
  /// Counts updates from 1.
  Index number = 1;
  double learning_rate = 0;
  /// Multiplies every gradient: the clipping factor over the loss scale.
  float gradient_scale = 1;
};

class Optimizer {
 public:
  Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// Collective. Updates only this rank's shard of each parameter, and may overwrite the gradients.
  virtual void update(const UpdateRule& rule) = 0;
  /// Whether `update` also brings the weights' 16-bit copies up to date.
  virtual bool refreshes_cast_weights() const { return false; }
  /// The state tensors, each named by its kind and its parameter, as in first_moment/head/bias.
  virtual std::vector<parallel::ShardedTensor> state() const = 0;
};

std::unique_ptr<Optimizer> make_optimizer(const deck::OptimizerConfig& config,
                                          const parallel::Grid& grid,
                                          const model::ParameterSet& parameters);

// What the optimisers share.

/// AdamW for only some of the trainable parameters.
std::unique_ptr<Optimizer> make_adamw_for(const deck::OptimizerConfig& config,
                                          const parallel::Grid& grid,
                                          const std::vector<model::Parameter*>& parameters);

/// Zeros shaped and sharded like `like`.
parallel::ShardedTensor zero_state(const Device& device, const std::string& kind,
                                   const parallel::ShardedTensor& like);

/// For each parameter, the squared norms of its whole weight and of its whole direction of update.
struct SquaredNorms {
  std::vector<double> of_weights;
  std::vector<double> of_directions;
};

/// Collective. The directions must have been written over the gradients. Every copy of a parameter
/// gets the same bits.
SquaredNorms squared_norms(const parallel::Grid& grid,
                           const std::vector<model::Parameter*>& parameters);

}  // namespace proa::train
