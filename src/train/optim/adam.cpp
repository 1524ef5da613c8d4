// AdamW, and LAMB, which scales each tensor's AdamW direction by a trust ratio.
#include "kernels/ops/adam.hpp"

#include <algorithm>
#include <cmath>

#include "train/optim/optimizer.hpp"

namespace proa::train {
namespace {

class AdamW : public Optimizer {
 public:
  AdamW(deck::OptimizerConfig config, const parallel::Grid& grid,
        const std::vector<model::Parameter*>& parameters)
      : config_(std::move(config)), grid_(grid) {
    for (model::Parameter* parameter : parameters) {
      if (parameter->is_held) held_.push_back(parameter);
      const parallel::ShardedTensor first =
          zero_state(grid.device, "first_moment", parameter->own.weight);
      const parallel::ShardedTensor second =
          zero_state(grid.device, "second_moment", parameter->own.weight);
      state_.insert(state_.end(), {first, second});
      if (!parameter->own.weight.local) continue;
      const double decay = parameter->spec.decays ? config_.weight_decay : 0;
      tensors_.push_back({.weight = parameter->own.weight.local,
                          .gradient = parameter->own.gradient,
                          .first_moment = first.local,
                          .second_moment = second.local,
                          .cast_weight = parameter->own.cast_weight,
                          .weight_decay = static_cast<float>(decay)});
    }
  }

  void update(const UpdateRule& rule) override {
    adam_update(grid_.device, step(rule), static_cast<float>(rule.learning_rate), tensors_);
  }

  bool refreshes_cast_weights() const override { return true; }
  std::vector<parallel::ShardedTensor> state() const override { return state_; }

 protected:
  AdamStep step(const UpdateRule& rule) const {
    return {.beta1 = config_.betas[0],
            .beta2 = config_.betas[1],
            .epsilon = static_cast<float>(config_.epsilon),
            .gradient_scale = rule.gradient_scale,
            .number = rule.number,
            .corrects_bias = config_.bias_correction};
  }

  deck::OptimizerConfig config_;
  const parallel::Grid& grid_;
  std::vector<model::Parameter*> held_;
  /// One entry for each parameter of which this rank updates at least one row.
  std::vector<AdamTensors> tensors_;
  std::vector<parallel::ShardedTensor> state_;
};

class Lamb : public AdamW {
 public:
  using AdamW::AdamW;

  void update(const UpdateRule& rule) override {
    adam_direction(grid_.device, step(rule), tensors_);
    const auto [of_weights, of_directions] = squared_norms(grid_, held_);
    std::vector<Descent> descents;
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const double trust = of_weights[i] == 0 || of_directions[i] == 0
                               ? 1
                               : std::clamp(std::sqrt(of_weights[i] / of_directions[i]),
                                            config_.least_trust, config_.most_trust);
      if (held_[i]->own.weight.local)
        descents.push_back({held_[i]->own.weight.local, held_[i]->own.gradient, 1,
                            static_cast<float>(rule.learning_rate * trust)});
    }
    descend(grid_.device, descents);
  }

  bool refreshes_cast_weights() const override { return false; }
};

}  // namespace

std::unique_ptr<Optimizer> make_adamw(const deck::OptimizerConfig& config,
                                      const parallel::Grid& grid,
                                      const model::ParameterSet& parameters) {
  return make_adamw_for(config, grid, parameters.trainable());
}

std::unique_ptr<Optimizer> make_adamw_for(const deck::OptimizerConfig& config,
                                          const parallel::Grid& grid,
                                          const std::vector<model::Parameter*>& parameters) {
  return std::make_unique<AdamW>(config, grid, parameters);
}

std::unique_ptr<Optimizer> make_lamb(const deck::OptimizerConfig& config,
                                     const parallel::Grid& grid,
                                     const model::ParameterSet& parameters) {
  return std::make_unique<Lamb>(config, grid, parameters.trainable());
}

}  // namespace proa::train
