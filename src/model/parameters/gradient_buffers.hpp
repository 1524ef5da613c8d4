#pragma once

#include <vector>

#include "model/parameters/weight_store.hpp"

namespace proa::model {

/// The fp32 gradients of one rank's weights, and their reduction over the ranks. Only training
/// builds this. It fills in the gradient tensors of the `ParameterSet`, which start as zeros.
class GradientBuffers {
 public:
  explicit GradientBuffers(const WeightStore& weights);

  /// Like PyTorch's zero_grad. Large gradients are only marked, and overwritten by the next step.
  void clear();
  /// Starts to reduce the large gradients that no block before `block` adds to, so that this
  /// overlaps the rest of backward.
  void start_reducing(Index block);
  /// Collective. Afterwards every copy of a gradient that a rank updates by holds the same bits.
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
    /// The rows that this rank updates by. It is absent if there are none.
    Tensor rows;
  };

  parallel::Grid grid_;
  bool sharded_;
  /// All the gradients that are not large. The next two are views of its start.
  Tensor small_;
  /// Of the parameters of which every tensor rank has a copy.
  Tensor replicated_;
  /// Of those for which each tensor rank saw only its own tokens.
  Tensor sequence_parallel_;
  /// In the order in which backward finishes them.
  std::vector<LargeGradient> large_;
  /// In the order of declaration, on which all stages agree.
  std::vector<TiedGradient> tied_;
  /// One for each of the first entries of `large_`.
  std::vector<parallel::Request> reductions_;
};

}  // namespace proa::model
