#pragma once

#include <string>

#include "kernels/ops/norm.hpp"
#include "model/blocks/block.hpp"
#include "model/parameters/parameter_set.hpp"

namespace proa::model {

/// LayerNorm or RMSNorm. With `Split::columns` its rows are sharded over the tensor ranks, but its
/// statistics are still those of the whole row, or of each of the spec's groups.
class NormLayer {
 public:
  /// One entry for each group.
  using Saved = std::vector<NormSaved>;

  NormLayer(ParameterSet& parameters, const std::string& name, const NormSpec& spec,
            Split split = Split::none);

  /// Says that it runs on the rows that the tensor ranks share between them.
  void mark_sequence_parallel();

  Tensor forward(const Pass& pass, const Tensor& x, Saved& saved) const;
  Tensor backward(const Pass& pass, const Tensor& dy, const Saved& saved) const;

  /// Adds x's pending branch to its stream, and returns the norm of that, in one kernel.
  Tensor add_and_normalize(const Pass& pass, Activations& x, Saved& saved) const;
  /// The backward of that, which sets the gradients of the stream and of the branch in `d`.
  /// `d_bypass`, if present, is the gradient that went round the norm.
  void add_and_normalize_backward(const Pass& pass, const Tensor& dy, const Tensor& d_bypass,
                                  const Saved& saved, Activations& d) const;

 private:
  Tensor group_of(const Tensor& whole, Index group) const;
  Norm describe(const Pass& pass, Index group) const;
  NormParameterGradients gradients_of(Index group) const;

  float epsilon_;
  float gain_offset_;
  /// Those that lie wholly on this rank; 0 if the row is not in groups.
  Index groups_;
  ParameterBuffer* gain_;
  ParameterBuffer* shift_ = nullptr;
};

}  // namespace proa::model
