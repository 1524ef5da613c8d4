#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "kernels/ops/dropout.hpp"
#include "kernels/ops/shards.hpp"
#include "kernels/runtime/hash.hpp"
#include "model/batch.hpp"
#include "model/parameters/parameter_set.hpp"

namespace proa::model {

/// A place in the model where values are dropped. Its name decides its masks.
struct DropoutSite {
  DropoutSite(std::string_view name, double dropout_rate, Side tokens)
      : key(derive(0, name)), rate(static_cast<float>(dropout_rate)), side(tokens) {}

  std::uint64_t key;
  float rate;
  Side side;
};

/// transpose(dy) x, which is to be added to a weight's gradient.
struct WeightGradient {
  Tensor dy, x;
  const ParameterBuffer* weight;

  void add(const Device& device) const;
};

/// One micro-batch on its way through this rank's layers, and what they need to know of it.
struct Pass {
  Device device;
  parallel::Communicator tensor_ranks;
  DType precision = DType::f32;
  Batch batch;
  /// Turns on dropout and label smoothing.
  bool training = false;
  /// The factors in backward of each token's loss, and of each sample's own.
  float loss_weight = 1, answer_weight = 1;
  /// A layer is skipped with this chance times its relative depth.
  float layer_drop = 0;
  /// The factor of each residual branch, which makes up for that.
  float branch_gain = 1;
  /// Sequence parallelism: between sublayers each tensor rank has an equal run of the rows. Filler
  /// rows end the last runs, and their gradients are zero.
  bool sequence_parallel = false;
  /// If set, weight gradients are left there to be added later.
  std::vector<WeightGradient>* deferred = nullptr;
  /// If set, is shown "encoder_output" and "logits" as they are computed.
  std::function<void(std::string_view, const Tensor&)> observer;

  Dropout dropout(const DropoutSite& site, Index first_channel = 0) const;
  /// The same for this rank's rows of the residual stream.
  Dropout stream_dropout(const DropoutSite& site) const;

  Index local_tokens(Side side) const;
  /// These change nothing unless `sequence_parallel`.
  Tensor gather_sequence(const Tensor& own, Side side) const;
  Tensor scatter_sequence(const Tensor& all, Side side) const;
  /// Describes rows of `whole` columns, of which this rank has `own`.
  Shards shards(Range own, Index whole) const;

  /// Adds transpose(dy) x. Callers leave both unchanged afterwards, so it may be deferred.
  void add_weight_gradient(const Tensor& dy, const Tensor& x, const ParameterBuffer& weight) const;
};

}  // namespace proa::model
