#include "train/optim/weight_average.hpp"

#include <algorithm>

#include "kernels/ops/adafactor.hpp"
#include "kernels/ops/elementwise.hpp"

namespace proa::train {

WeightAverage::WeightAverage(const deck::AverageConfig& config, model::WeightStore& weights)
    : decay_(config.decay), weights_(weights) {
  for (const model::Parameter* parameter : weights.parameters().all()) {
    parallel::ShardedTensor& average = averages_.emplace_back(parameter->own.weight);
    if (!config.on || parameter->frozen) continue;
    if (average.local)
      average.local = weights.grid().device.reserve(average.rows.count, average.columns.count);
    tracked_.push_back({parameter->own.weight, average.local});
  }
}

void WeightAverage::update(Index number) {
  if (tracked_.empty()) return;
  // Early on, as in Marian, the average spans only about the last ninth of the run, so that it
  // forgets the untrained weights. The first update copies the weights.
  const auto gain = static_cast<float>(std::max(1 - decay_, 9 / static_cast<double>(number + 8)));
  std::vector<Blend> blends;
  for (const auto& [weight, average] : tracked_)
    if (average) blends.push_back({average, weight.local, 1 - gain, gain});
  blend(weights_.grid().device, blends);
}

std::vector<parallel::ShardedTensor> WeightAverage::unaveraged() const {
  std::vector<parallel::ShardedTensor> weights;
  for (const Tracked& tracked : tracked_)
    weights.emplace_back(tracked.weight).name.insert(0, "unaveraged/");
  return weights;
}

void WeightAverage::swap_with_weights() {
  if (tracked_.empty()) return;
  const Device& device = weights_.grid().device;
  for (const auto& [weight, average] : tracked_) {
    if (!average) continue;
    const Tensor spare = device.empty_like(average);
    copy(device, average, spare);
    copy(device, weight.local, average);
    copy(device, spare, weight.local);
  }
  weights_.refresh_casts();
  weights_.gathers().mark_stale();
}

}  // namespace proa::train
