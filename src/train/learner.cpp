#include "train/learner.hpp"

#include <algorithm>
#include <cmath>

#include "base/balance.hpp"
#include "kernels/phase.hpp"
#include "store/checkpoint.hpp"
#include "train/executor.hpp"
#include "train/fast_paths.hpp"

namespace proa {
namespace {

/// The squared norm of this rank's part of each gradient; zero for those it does not own. So a sum
/// over all ranks counts every element of the model once.
std::vector<double> owned_square_sums(const Device& device, const std::vector<Parameter*>& all) {
  std::vector<Tensor> owned;
  for (const Parameter* parameter : all)
    owned.push_back(parameter->own.weight.owned ? parameter->own.gradient : Tensor());
  return square_sums(device, owned);
}

/// In an order that gives each micro-batch about as many tokens.
std::vector<Sample> evened(std::span<const Sample> samples, Index micro_batch) {
  std::vector<Index> sizes;
  for (const Sample& sample : samples)
    sizes.push_back(std::ssize(sample.source) + std::ssize(sample.labels));
  std::vector<Sample> dealt;
  for (const Index number : balanced_order(sizes, divide_up(std::ssize(samples), micro_batch)))
    dealt.push_back(samples[number]);
  return dealt;
}

}  // namespace

Learner::Learner(const Config& config, EmbeddingRows vocabulary, Grid grid)
    : micro_batch_(config.layout.micro_batch),
      gradient_limit_(config.optimizer.gradient_limit),
      stage_(config, vocabulary, std::move(grid)),
      optimizer_(make_optimizer(config.optimizer, stage_.grid(), stage_.parameters())),
      loss_scale_(config) {
  check_fast_paths(config, stage_.grid());
}

std::vector<ShardedTensor> Learner::tensors() {
  std::vector<ShardedTensor> all = in_group("model", stage_.parameters().weights());
  std::ranges::move(in_group("optimizer", optimizer_->state()), std::back_inserter(all));
  return all;
}

StepResult Learner::compute_gradients(std::span<const Sample> samples, Index number) {
  ParameterSet& parameters = stage_.parameters();
  const TokenCounts tokens = count_tokens(grid(), samples);
  const auto weight = [&](double count) {
    return static_cast<float>(loss_scale_.value() / std::max(count, 1.0));
  };
  parameters.clear_gradients(grid().device);
  const Losses losses = run_passes(
      stage_, evened(samples, micro_batch_),
      {.micro_batch = micro_batch_,
       .training = true,
       .loss_weight = weight(tokens.targets.tokens),
       .answer_weight = weight(tokens.targets.answers),
       .layer_drop = static_cast<float>(stage_.model().config().layer_drop.strength(number - 1)),
       .finished_block = [&](Index block) { parameters.start_reducing(grid(), block); }});
  const Phase phase("summing gradients");
  parameters.reduce_gradients(grid());

  // Here alone does a step wait for the device.
  std::vector<double> sums = owned_square_sums(grid().device, parameters.all());
  sums.push_back(mean_loss(losses.sum(grid().device), tokens.targets));
  grid().world.sum(sums);

  StepResult result{.loss = sums.back(), .tokens = tokens.all};
  if (!std::isfinite(result.loss)) result.overflow = "the loss";
  double squares = 0;
  for (std::size_t i = 0; i < parameters.all().size(); ++i) {
    squares += sums[i];
    // Backward spreads a fault toward the front, so the last tensor with one is nearest its source.
    if (!std::isfinite(sums[i]))
      result.overflow = "the gradient of " + parameters.all()[i]->spec.name;
  }
  result.gradient_norm = std::sqrt(squares) / loss_scale_.value();
  return result;
}

StepResult Learner::step(std::span<const Sample> samples, Index number, double rate) {
  StepResult result = compute_gradients(samples, number);
  if (!result.overflow.empty()) {
    loss_scale_.count_overflow();
    return result;
  }
  const double clip =
      gradient_limit_ > 0 ? std::min(1.0, gradient_limit_ / (result.gradient_norm + 1e-6)) : 1;
  const Phase phase("the update");
  optimizer_->update({number, rate, static_cast<float>(clip / loss_scale_.value())});
  stage_.parameters().gather_weights(grid());
  if (!optimizer_->refreshes_narrow_weights()) stage_.parameters().refresh(grid().device);
  loss_scale_.count_clean_step();
  return result;
}

}  // namespace proa
