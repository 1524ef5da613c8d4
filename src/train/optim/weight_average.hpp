#pragma once

#include <vector>

#include "deck/config.hpp"
#include "model/parameters/weight_store.hpp"

namespace proa::train {

/// An exponential moving average (EMA) of the weights. A checkpoint stores it as the model, so that
/// all who read one use it. If the deck asks for none, the weights stand for their own average.
class WeightAverage {
 public:
  WeightAverage(const deck::AverageConfig& config, model::WeightStore& weights);

  /// Call it after update `number`, which counts from 1.
  void update(Index number);

  /// One tensor for each of the model's parameters, under that parameter's name.
  const std::vector<parallel::ShardedTensor>& averages() const { return averages_; }
  /// The weights that training goes on from, wherever they differ from the average.
  std::vector<parallel::ShardedTensor> unaveraged() const;

  /// While this lives, the model has the averaged weights. As after an update, the data ranks must
  /// gather the weights before they use them.
  class InUse {
   public:
    explicit InUse(WeightAverage& average) : average_(average) { average_.swap_with_weights(); }
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;
    ~InUse() { average_.swap_with_weights(); }

   private:
    WeightAverage& average_;
  };

 private:
  struct Tracked {
    parallel::ShardedTensor weight;
    Tensor average;
  };

  void swap_with_weights();

  double decay_;
  model::WeightStore& weights_;
  std::vector<parallel::ShardedTensor> averages_;
  std::vector<Tracked> tracked_;
};

}  // namespace proa::train
