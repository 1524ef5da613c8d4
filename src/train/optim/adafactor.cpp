// Adafactor (Shazeer and Stern, 2018) with no momentum, driven by the deck's learning rate.
#include "kernels/ops/adafactor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/ops/adam.hpp"
#include "kernels/ops/elementwise.hpp"
#include "train/optim/optimizer.hpp"

namespace proa::train {
namespace {

constexpr float square_floor = 1e-30F;
constexpr double least_parameter_scale = 1e-3;

float reciprocal(Index count) { return 1 / static_cast<float>(count); }

class Adafactor : public Optimizer {
 public:
  Adafactor(deck::OptimizerConfig config, const parallel::Grid& grid,
            const model::ParameterSet& parameters)
      : config_(std::move(config)), grid_(grid), held_(parameters.held_trainable()) {
    for (const model::Parameter* parameter : parameters.trainable()) {
      if (parameter->weight.vector) {
        const Tensor moment = keep(zero_state(grid.device, "second_moment", parameter->weight));
        if (parameter->is_held) vectors_.push_back({parameter->own.gradient, moment});
      } else {
        const Tensor by_row = keep(factor("row_moment", *parameter, model::Split::rows));
        const Tensor by_column = keep(factor("column_moment", *parameter, model::Split::columns));
        if (parameter->is_held) matrices_.push_back({parameter, by_row, by_column});
      }
    }
    place_sums();
  }

  void update(const UpdateRule& rule) override {
    const auto gain =
        static_cast<float>(std::pow(static_cast<double>(rule.number), config_.decay_exponent));
    const GradientSquare square{rule.gradient_scale, square_floor};
    divide_by_running_root(grid_.device, square, 1 - gain, vectors_);
    sum_squares(square);
    advance_moments(gain);
    divide_matrices(rule.gradient_scale);

    const auto [of_weights, of_directions] = squared_norms(grid_, held_);
    std::vector<Descent> descents;
    for (std::size_t i = 0; i < held_.size(); ++i) {
      const auto size = static_cast<double>(held_[i]->weight.whole_size());
      double rate = rule.learning_rate;
      if (config_.scale_by_parameter)
        rate *= std::max(least_parameter_scale, std::sqrt(of_weights[i] / size));
      const double excess =
          std::max(1.0, std::sqrt(of_directions[i] / size) / config_.clip_threshold);
      const double decay = held_[i]->spec.decays ? config_.weight_decay : 0;
      if (held_[i]->own.weight.local)
        descents.push_back({.weight = held_[i]->own.weight.local,
                            .direction = held_[i]->own.gradient,
                            .keep = static_cast<float>(1 - rate * decay),
                            .learning_rate = static_cast<float>(rate / excess)});
    }
    descend(grid_.device, descents);
  }

  std::vector<parallel::ShardedTensor> state() const override { return state_; }

 private:
  struct FactoredMatrix {
    const model::Parameter* parameter;
    /// Running means of the squared gradient. `row_moment` is absent on a rank that updates no
    /// rows.
    Tensor row_moment, column_moment;
    /// This step's sums of squares, as views of `sums_`.
    Tensor row_sums, column_sums;

    model::Split split() const { return parameter->spec.split; }
    const Tensor& gradient() const { return parameter->own.gradient; }
  };

  Tensor keep(const parallel::ShardedTensor& state) { return state_.emplace_back(state).local; }

  /// Makes a moment vector along one axis of a matrix. It is sharded only if the matrix is sharded
  /// along that axis.
  parallel::ShardedTensor factor(const std::string& kind, const model::Parameter& parameter,
                                 model::Split axis) const {
    parallel::ShardedTensor like =
        axis == model::Split::rows ? parameter.own.weight : parameter.weight;
    if (axis == model::Split::rows) {
      like.columns = like.rows;
      like.whole_columns = like.whole_rows;
    }
    like.vector = true;
    like.whole_rows = 1;
    like.rows = {0, 1};
    if (parameter.spec.split != axis && parameter.spec.split != model::Split::none) {
      like.copies *= grid_.tensor.size();
      like.owned = like.owned && grid_.tensor.rank() == 0;
    }
    // Every rank that holds the matrix needs its column moments, even one that updates no rows.
    const bool has_values = axis == model::Split::rows ? bool(like.local) : parameter.is_held;
    like.name = kind + "/" + like.name;
    if (has_values) like.local = grid_.device.reserve(1, like.columns.count);
    return like;
  }

  /// Lays out `sums_` with the sums that span tensor-parallel ranks first, so one all-reduce covers
  /// them.
  void place_sums() {
    const auto splits_rows = [](const FactoredMatrix& matrix) {
      return matrix.split() == model::Split::rows;
    };
    std::stable_partition(matrices_.begin(), matrices_.end(), splits_rows);
    row_split_matrices_ = std::ranges::count_if(matrices_, splits_rows);

    // A multiple of four floats keeps every view aligned for a GPU's widest accesses.
    const auto padded_size = [](const Tensor& moment) { return divide_up(moment.size(), 4) * 4; };
    Index total = 0;
    for (const FactoredMatrix& matrix : matrices_)
      total += padded_size(matrix.row_moment) + padded_size(matrix.column_moment);
    sums_ = grid_.device.reserve(1, total);
    Index front = 0, back = total;
    const auto place = [&](const Tensor& moment, bool spans_ranks) {
      const Index size = padded_size(moment);
      const Index first = spans_ranks ? std::exchange(front, front + size) : (back -= size);
      return sums_.carve(first, 1, moment.size());
    };
    for (FactoredMatrix& matrix : matrices_) {
      matrix.row_sums = place(matrix.row_moment, matrix.split() == model::Split::columns);
      matrix.column_sums = place(matrix.column_moment, matrix.split() == model::Split::rows);
    }
    sums_across_ranks_ = sums_.carve(0, 1, front);
  }

  /// Adds the ranks' values in a fixed order. Every replica must get the same bits, which a plain
  /// all-reduce does not promise.
  void sum_over_tensor_ranks(const Tensor& row) const {
    if (grid_.tensor.size() == 1 || row.size() == 0) return;
    const Tensor by_rank = grid_.device.zeros(grid_.tensor.size(), row.columns());
    copy(grid_.device, row, by_rank.row_range(grid_.tensor.rank(), 1));
    grid_.tensor.all_reduce(by_rank).wait();
    fill(grid_.device, 0, row);
    add_column_sums(grid_.device, by_rank, row);
  }

  /// A data-parallel rank that updates no rows must still join these collectives.
  void sum_over_data_shards(const FactoredMatrix& matrix, const Tensor& row) const {
    if (!matrix.parameter->sharded) return;
    grid_.data.all_reduce(row).wait();
    matrix.parameter->holders.broadcast(row, 0).wait();
  }

  void sum_squares(GradientSquare square) const {
    std::vector<FactoredGradient> gradients;
    for (const FactoredMatrix& matrix : matrices_)
      if (matrix.gradient())
        gradients.push_back({matrix.gradient(), matrix.row_sums, matrix.column_sums});
    fill(grid_.device, 0, sums_);
    sum_squares_both_ways(grid_.device, square, gradients);
    for (const FactoredMatrix& matrix : matrices_) sum_over_data_shards(matrix, matrix.column_sums);
    sum_over_tensor_ranks(sums_across_ranks_);
  }

  void advance_moments(float gain) const {
    std::vector<Blend> blends;
    for (const FactoredMatrix& matrix : matrices_) {
      const parallel::ShardedTensor& weight = matrix.parameter->weight;
      blends.push_back({matrix.column_moment, matrix.column_sums, 1 - gain,
                        gain * reciprocal(weight.whole_rows)});
      if (matrix.gradient())
        blends.push_back({matrix.row_moment, matrix.row_sums, 1 - gain,
                          gain * reciprocal(weight.whole_columns)});
    }
    blend(grid_.device, blends);
  }

  void divide_matrices(float scale) const {
    std::vector<Tensor> row_moments;
    for (const FactoredMatrix& matrix : matrices_) row_moments.push_back(matrix.row_moment);
    const Tensor row_totals = sum_each(grid_.device, Summand::value, row_moments);
    std::vector<FactoredMoments> divisions;
    for (Index i = 0; i < std::ssize(matrices_); ++i) {
      const FactoredMatrix& matrix = matrices_[i];
      const Tensor row_total = row_totals.row_range(i, 1);
      sum_over_data_shards(matrix, row_total);
      if (matrix.gradient())
        divisions.push_back({{matrix.gradient(), matrix.row_moment, matrix.column_moment},
                             row_total,
                             matrix.parameter->weight.whole_rows});
    }
    sum_over_tensor_ranks(row_totals.carve(0, 1, row_split_matrices_));
    divide_by_factored_root(grid_.device, scale, divisions);
  }

  deck::OptimizerConfig config_;
  const parallel::Grid& grid_;
  std::vector<model::Parameter*> held_;
  std::vector<UnfactoredMoment> vectors_;
  /// The matrices whose rows are sharded over the tensor-parallel ranks come first.
  std::vector<FactoredMatrix> matrices_;
  Index row_split_matrices_ = 0;
  Tensor sums_, sums_across_ranks_;
  std::vector<parallel::ShardedTensor> state_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adafactor(const deck::OptimizerConfig& config,
                                          const parallel::Grid& grid,
                                          const model::ParameterSet& parameters) {
  return std::make_unique<Adafactor>(config, grid, parameters);
}

}  // namespace proa::train
