#pragma once

#include <vector>

#include "model/parameters/weight_store.hpp"

namespace proa::model {

/// The fp32 gradients of one rank's weights, and their reduction over the ranks. Only training
/// builds this. It fills in the gradient tensors of the `ParameterSet`, which start as zeros.
class GradientBuffers {
 public:
  explicit GradientBuffers(const WeightStore& weights);

  /// Like PyTorch's zero_grad. Large gradients are not filled with zeros, but marked so that the
  /// next write replaces them.
  void clear();
  /// Starts the data-parallel reduction of the large gradients that are complete once backward has
  /// finished `block`, so that communication overlaps the rest of backward.
  void start_reducing(Index block);
  /// Collective. Finishes all the reductions. Afterwards, ranks that update the same weights hold
  /// bitwise identical gradients for them.
  void finish_reducing();

 private:
  struct LargeGradient {
    const ParameterBuffer* buffer;
    Tensor padded;
    /// The first block of this stage that uses it, and so the last to add to it in backward.
    Index first_block;
  };

  /// The gradient of a parameter that several pipeline stages hold, such as a tied embedding.
  struct TiedGradient {
    const Parameter* parameter;
    /// The rows of the gradient that this rank's optimiser uses. It is absent if there are none.
    Tensor rows;
  };

  parallel::Grid grid_;
  bool sharded_;
  /// All the gradients that are not large. The next two are views of its start.
  Tensor small_;
  /// The gradients of the parameters that are replicated on every tensor rank.
  Tensor replicated_;
  /// The gradients of the sequence-parallel parameters, for which each tensor rank saw only its own
  /// tokens.
  Tensor sequence_parallel_;
  /// In the order in which backward finishes them.
  std::vector<LargeGradient> large_;
  /// In the order of declaration, on which all stages agree.
  std::vector<TiedGradient> tied_;
  /// The reductions that have started, in the order of `large_`.
  std::vector<parallel::Request> reductions_;
};

}  // namespace proa::model
