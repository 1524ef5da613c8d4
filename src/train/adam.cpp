// AdamW, and LAMB, which scales each tensor's AdamW direction by a trust ratio.
#include "kernels/adam.hpp"

#include <algorithm>
#include <cmath>

#include "train/optimizer.hpp"

namespace proa {
namespace {

class Adam : public Optimizer {
 public:
  Adam(OptimizerConfig config, const Grid& grid, const ParameterSet& parameters)
      : config_(std::move(config)), grid_(grid), held_(parameters.held()) {
    for (const Parameter* parameter : parameters.all()) {
      const ShardedTensor first = zero_state(grid.device, "first_moment", parameter->own.weight);
      const ShardedTensor second = zero_state(grid.device, "second_moment", parameter->own.weight);
      state_.insert(state_.end(), {first, second});
      if (!parameter->own.weight.local) continue;
      const double decay = parameter->spec.decays ? config_.weight_decay : 0;
      tensors_.push_back({.weight = parameter->own.weight.local,
                          .gradient = parameter->own.gradient,
                          .first_moment = first.local,
                          .second_moment = second.local,
                          .narrow_weight = parameter->own.narrow_weight,
                          .weight_decay = static_cast<float>(decay)});
    }
  }

  void update(const UpdateRule& rule) override {
    if (config_.name == OptimizerName::lamb) return update_with_trust(rule);
    adam_update(grid_.device, step(rule), static_cast<float>(rule.rate), tensors_);
  }

  bool refreshes_narrow_weights() const override { return config_.name != OptimizerName::lamb; }
  std::vector<ShardedTensor> state() const override { return state_; }

 private:
  AdamStep step(const UpdateRule& rule) const {
    return {.beta1 = config_.betas[0],
            .beta2 = config_.betas[1],
            .epsilon = static_cast<float>(config_.epsilon),
            .gradient_scale = rule.gradient_scale,
            .number = rule.number,
            .corrects_bias = config_.bias_correction};
  }

  void update_with_trust(const UpdateRule& rule) {
    adam_direction(grid_.device, step(rule), tensors_);
    std::vector<Tensor> weights, directions;
    for (const Parameter* parameter : held_) {
      weights.push_back(parameter->own.weight.local);
      directions.push_back(parameter->own.gradient);
    }
    const std::vector<double> of_weights = whole_square_sums(grid_, held_, weights);
    const std::vector<double> of_directions = whole_square_sums(grid_, held_, directions);
    std::vector<Descent> descents;
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const double trust = of_weights[i] == 0 || of_directions[i] == 0
                               ? 1
                               : std::clamp(std::sqrt(of_weights[i] / of_directions[i]),
                                            config_.least_trust, config_.most_trust);
      if (weights[i])
        descents.push_back({weights[i], directions[i], 1, static_cast<float>(rule.rate * trust)});
    }
    descend(grid_.device, descents);
  }

  OptimizerConfig config_;
  const Grid& grid_;
  std::vector<Parameter*> held_;
  /// Of those parameters of which this rank updates some rows.
  std::vector<AdamTensors> tensors_;
  std::vector<ShardedTensor> state_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adam(const OptimizerConfig& config, const Grid& grid,
                                     const ParameterSet& parameters) {
  return std::make_unique<Adam>(config, grid, parameters);
}

}  // namespace proa
