// Adafactor (Shazeer and Stern, 2018) with no momentum, driven by the deck's learning rate.
#include "kernels/adafactor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/adam.hpp"
#include "kernels/elementwise.hpp"
#include "train/optimizer.hpp"

namespace proa {
namespace {

constexpr float square_floor = 1e-30F;
constexpr double least_parameter_scale = 1e-3;

float reciprocal(Index count) { return 1 / static_cast<float>(count); }

class Adafactor : public Optimizer {
 public:
  Adafactor(OptimizerConfig config, const Grid& grid, const ParameterSet& parameters)
      : config_(std::move(config)), grid_(grid), held_(parameters.held()) {
    for (const Parameter* parameter : parameters.all()) {
      Moments moments;
      if (parameter->weight.vector) {
        moments.by_column = keep(zero_state(grid.device, "second_moment", parameter->weight));
      } else {
        moments.by_row = keep(factor("row_moment", *parameter, Split::rows));
        moments.by_column = keep(factor("column_moment", *parameter, Split::columns));
      }
      if (parameter->gradient) moments_.push_back(moments);
    }
  }

  void update(const UpdateRule& rule) override {
    const auto gain =
        static_cast<float>(std::pow(static_cast<double>(rule.number), config_.decay_exponent));
    std::vector<Tensor> weights, directions;
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const Parameter& parameter = *held_[i];
      if (parameter.weight.vector)
        divide_by_running_root(grid_.device, rule.gradient_scale, square_floor, 1 - gain,
                               moments_[i].by_column, parameter.gradient);
      else
        divide_matrix(parameter, moments_[i], rule.gradient_scale, gain);
      weights.push_back(parameter.own.weight.local);
      directions.push_back(parameter.own.gradient);
    }
    const std::vector<double> of_weights = whole_square_sums(grid_, held_, weights);
    const std::vector<double> of_directions = whole_square_sums(grid_, held_, directions);
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const auto size = static_cast<double>(held_[i]->weight.whole_size());
      double rate = rule.rate;
      if (config_.scale_by_parameter)
        rate *= std::max(least_parameter_scale, std::sqrt(of_weights[i] / size));
      const double excess =
          std::max(1.0, std::sqrt(of_directions[i] / size) / config_.clip_threshold);
      const double decay = held_[i]->spec.decays ? config_.weight_decay : 0;
      if (weights[i])
        descend(grid_.device, static_cast<float>(1 - rate * decay),
                static_cast<float>(rate / excess), directions[i], weights[i]);
    }
  }

  std::vector<ShardedTensor> state() const override { return state_; }

 private:
  struct Moments {
    Tensor by_row, by_column;
  };

  Tensor keep(const ShardedTensor& state) { return state_.emplace_back(state).local; }

  /// A vector along one axis of a matrix. It is cut only if the matrix is cut along that axis.
  ShardedTensor factor(const std::string& kind, const Parameter& parameter, Split axis) const {
    ShardedTensor like = axis == Split::rows ? parameter.own.weight : parameter.weight;
    if (axis == Split::rows) {
      like.columns = like.rows;
      like.whole_columns = like.whole_rows;
    }
    like.vector = true;
    like.whole_rows = 1;
    like.rows = {0, 1};
    if (parameter.spec.split != axis && parameter.spec.split != Split::none) {
      like.copies *= grid_.tensor.size();
      like.owned = like.owned && grid_.tensor.rank() == 0;
    }
    return zero_state(grid_.device, kind, like);
  }

  /// Every replica must get the same bits, which a plain sum over ranks does not promise.
  void sum_in_rank_order(const Tensor& row) const {
    const Tensor by_rank = grid_.device.zeros(grid_.tensor.size(), row.columns());
    copy(grid_.device, row, by_rank.row_range(grid_.tensor.rank(), 1));
    grid_.tensor.sum(by_rank).wait();
    fill(grid_.device, 0, row);
    add_column_sums(grid_.device, by_rank, row);
  }

  /// Over all the ranks that have other rows of the matrix.
  void sum_over_rows(const Parameter& parameter, const Tensor& row) const {
    if (parameter.sharded) {
      grid_.data.sum(row).wait();
      parameter.holders.broadcast(row, 0).wait();
    }
    if (parameter.spec.split == Split::rows) sum_in_rank_order(row);
  }

  /// A rank with no rows of its own still takes part in the sums.
  void divide_matrix(const Parameter& parameter, const Moments& moments, float scale, float gain) {
    const Device& device = grid_.device;
    const ShardedTensor& weight = parameter.own.weight;
    const Tensor& gradient = parameter.own.gradient;
    const Tensor by_column = device.zeros(1, weight.columns.count), row_mean = device.zeros(1, 1);
    if (gradient) {
      const Tensor by_row = device.empty_like(moments.by_row);
      sum_squares_both_ways(device, gradient, scale, square_floor, by_row, by_column);
      if (parameter.spec.split == Split::columns) sum_in_rank_order(by_row);
      blend(device, 1 - gain, gain * reciprocal(weight.whole_columns), by_row, moments.by_row);
      add_column_sums(device, moments.by_row.carve(0, weight.rows.count, 1), row_mean);
    }
    sum_over_rows(parameter, by_column);
    blend(device, 1 - gain, gain * reciprocal(weight.whole_rows), by_column, moments.by_column);
    sum_over_rows(parameter, row_mean);
    blend(device, 0, reciprocal(weight.whole_rows), row_mean, row_mean);
    if (gradient)
      divide_by_factored_root(device, scale, moments.by_row, row_mean, moments.by_column, gradient);
  }

  OptimizerConfig config_;
  const Grid& grid_;
  std::vector<Parameter*> held_;
  std::vector<Moments> moments_;  // beside `held_`
  std::vector<ShardedTensor> state_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adafactor(const OptimizerConfig& config, const Grid& grid,
                                          const ParameterSet& parameters) {
  return std::make_unique<Adafactor>(config, grid, parameters);
}

}  // namespace proa
