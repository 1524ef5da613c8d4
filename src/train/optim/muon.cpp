// Muon (Jordan et al., 2024) moves each matrix of a layer along its orthogonalised momentum. The
// step is scaled as in Moonlight (Liu et al., 2025), so that AdamW's learning rates suit it. The
// embeddings, the head, the norms and the biases are left to AdamW.
#include <algorithm>
#include <cmath>

#include "kernels/ops/adafactor.hpp"
#include "kernels/ops/adam.hpp"
#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/newton_schulz.hpp"
#include "train/optim/optimizer.hpp"

namespace proa::train {
namespace {

class Muon : public Optimizer {
 public:
  Muon(deck::OptimizerConfig config, const parallel::Grid& grid,
       const model::ParameterSet& parameters)
      : config_(std::move(config)), grid_(grid) {
    std::vector<model::Parameter*> others = parameters.trainable();
    for (const model::ParameterBuffer& buffer : parameters.buffers()) {
      if (!buffer.is_layer_weight) continue;
      // Query, key and value share a buffer, but each is orthogonalised alone.
      for (const model::Parameter& part : buffer.parts) {
        if (part.frozen) continue;
        std::erase(others, &part);
        state_.push_back(zero_state(grid.device, "momentum", part.own.weight));
        if (part.is_held)
          matrices_.push_back({&part, state_.back().local, buffer.cast_value.type()});
      }
    }
    adamw_ = make_adamw_for(config_, grid, others);
    // The ranks take the matrices in turn, and finish together if neighbours are of one size.
    std::ranges::stable_sort(
        matrices_, {}, [](const Matrix& matrix) { return matrix.parameter->weight.whole_size(); });
  }

  void update(const UpdateRule& rule) override {
    adamw_->update(rule);
    advance_momentum(rule.gradient_scale);
    const std::size_t ranks = static_cast<std::size_t>(grid_.data.size()) * grid_.tensor.size();
    for (std::size_t first = 0; first < matrices_.size(); first += ranks)
      orthogonalise(std::span(matrices_).subspan(first, std::min(ranks, matrices_.size() - first)));

    std::vector<Descent> descents;
    for (const Matrix& matrix : matrices_) {
      const parallel::ShardedTensor& weight = matrix.parameter->own.weight;
      if (!weight.local) continue;
      // This gives the update the root mean square of a typical AdamW update, which is 0.2.
      const double scale = 0.2 * std::sqrt(std::max(weight.whole_rows, weight.whole_columns));
      descents.push_back({.weight = weight.local,
                          .direction = matrix.direction(),
                          .keep = static_cast<float>(1 - rule.learning_rate * config_.weight_decay),
                          .learning_rate = static_cast<float>(rule.learning_rate * scale)});
    }
    descend(grid_.device, descents);
  }

  std::vector<parallel::ShardedTensor> state() const override {
    std::vector<parallel::ShardedTensor> all = adamw_->state();
    all.insert(all.end(), state_.begin(), state_.end());
    return all;
  }

 private:
  struct Matrix {
    const model::Parameter* parameter;
    Tensor momentum;
    /// The type in which the model multiplies by it.
    DType precision;

    /// This rank's shard of the gradient, which the update overwrites with its direction.
    const Tensor& direction() const { return parameter->own.gradient; }
    Tensor shard_of(const Tensor& whole) const {
      const parallel::ShardedTensor& own = parameter->own.weight;
      return whole.row_range(own.rows.first, own.rows.count)
          .column_range(own.columns.first, own.columns.count);
    }
  };

  /// The place in the grid of the rank that orthogonalises a matrix.
  struct Worker {
    int data = 0, tensor = 0;
  };

  /// Leaves Nesterov's blend of the gradient and the new momentum in the gradient.
  void advance_momentum(float gradient_scale) const {
    const auto beta = static_cast<float>(config_.momentum);
    const float gain = (1 - beta) * gradient_scale;
    std::vector<Blend> momenta, directions;
    for (const Matrix& matrix : matrices_) {
      if (!matrix.momentum) continue;
      momenta.push_back({matrix.momentum, matrix.direction(), beta, gain});
      directions.push_back({matrix.direction(), matrix.momentum, gain, beta});
    }
    blend(grid_.device, momenta);
    blend(grid_.device, directions);
  }

  /// Collective. Takes at most one matrix for each rank of the stage. Working on shards would make
  /// the result depend on the layout, so one rank gets each matrix whole.
  void orthogonalise(std::span<const Matrix> group) const {
    const auto worker = [&](std::size_t turn) {
      return Worker{.data = static_cast<int>(turn) / grid_.tensor.size(),
                    .tensor = static_cast<int>(turn) % grid_.tensor.size()};
    };
    std::vector<Tensor> wholes;
    for (std::size_t i = 0; i < group.size(); ++i) wholes.push_back(gather(group[i], worker(i)));
    const auto own =
        static_cast<std::size_t>(grid_.data.rank()) * grid_.tensor.size() + grid_.tensor.rank();
    // fp16 has too little range for the small entries of a normalised matrix.
    if (own < group.size())
      newton_schulz(grid_.device, wholes[own], config_.newton_schulz_steps,
                    group[own].precision == DType::bf16 ? DType::bf16 : DType::f32);
    for (std::size_t i = 0; i < group.size(); ++i) scatter(group[i], worker(i), wholes[i]);
  }

  bool is_whole_here(const Matrix& matrix) const {
    return grid_.tensor.size() == 1 && !matrix.parameter->sharded;
  }

  /// The result is complete on the worker. Each element has one rank that adds more than a zero.
  Tensor gather(const Matrix& matrix, Worker worker) const {
    if (is_whole_here(matrix)) return matrix.direction();
    const parallel::ShardedTensor& weight = matrix.parameter->weight;
    Tensor whole = grid_.device.zeros(weight.whole_rows, weight.whole_columns);
    if (matrix.direction()) copy(grid_.device, matrix.direction(), matrix.shard_of(whole));
    if (matrix.parameter->sharded) grid_.data.all_reduce(whole).wait();
    if (grid_.data.rank() == worker.data) grid_.tensor.all_reduce(whole).wait();
    return whole;
  }

  void scatter(const Matrix& matrix, Worker worker, const Tensor& whole) const {
    if (grid_.data.rank() == worker.data) grid_.tensor.broadcast(whole, worker.tensor).wait();
    grid_.data.broadcast(whole, worker.data).wait();
    if (!is_whole_here(matrix) && matrix.direction())
      copy(grid_.device, matrix.shard_of(whole), matrix.direction());
  }

  deck::OptimizerConfig config_;
  const parallel::Grid& grid_;
  std::unique_ptr<Optimizer> adamw_;
  /// Those that this rank's stage holds.
  std::vector<Matrix> matrices_;
  std::vector<parallel::ShardedTensor> state_;
};

}  // namespace

std::unique_ptr<Optimizer> make_muon(const deck::OptimizerConfig& config,
                                     const parallel::Grid& grid,
                                     const model::ParameterSet& parameters) {
  return std::make_unique<Muon>(config, grid, parameters);
}

}  // namespace proa::train
