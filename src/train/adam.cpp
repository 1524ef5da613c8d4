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
      if (parameter->gradient)
        tensors_.push_back({parameter->own.weight.local, parameter->own.gradient, first.local,
                            second.local, parameter->own.narrow_weight});
    }
  }

  void update(const UpdateRule& rule) override {
    if (config_.name == OptimizerName::lamb) return update_with_trust(rule);
    for (std::size_t i = 0; i < held_.size(); ++i)
      if (tensors_[i].weight)
        adam_update(grid_.device, step(rule, i), static_cast<float>(rule.rate), tensors_[i]);
  }

  bool refreshes_narrow_weights() const override { return config_.name != OptimizerName::lamb; }
  std::vector<ShardedTensor> state() const override { return state_; }

 private:
  AdamStep step(const UpdateRule& rule, std::size_t parameter) const {
    const double decay = held_[parameter]->spec.decays ? config_.weight_decay : 0;
    return {config_.betas[0],          config_.betas[1],    static_cast<float>(config_.epsilon),
            static_cast<float>(decay), rule.gradient_scale, rule.number,
            config_.bias_correction};
  }

  void update_with_trust(const UpdateRule& rule) {
    std::vector<Tensor> weights, directions;
    for (std::size_t i = 0; i < held_.size(); ++i) {
      if (tensors_[i].weight) adam_direction(grid_.device, step(rule, i), tensors_[i]);
      weights.push_back(tensors_[i].weight);
      directions.push_back(tensors_[i].gradient);
    }
    const std::vector<double> of_weights = whole_square_sums(grid_, held_, weights);
    const std::vector<double> of_directions = whole_square_sums(grid_, held_, directions);
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const double trust = of_weights[i] == 0 || of_directions[i] == 0
                               ? 1
                               : std::clamp(std::sqrt(of_weights[i] / of_directions[i]),
                                            config_.least_trust, config_.most_trust);
      if (weights[i])
        descend(grid_.device, 1, static_cast<float>(rule.rate * trust), directions[i], weights[i]);
    }
  }

  OptimizerConfig config_;
  const Grid& grid_;
  std::vector<Parameter*> held_;
  std::vector<AdamTensors> tensors_;  // beside `held_`
  std::vector<ShardedTensor> state_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adam(const OptimizerConfig& config, const Grid& grid,
                                     const ParameterSet& parameters) {
  return std::make_unique<Adam>(config, grid, parameters);
}

}  // namespace proa
