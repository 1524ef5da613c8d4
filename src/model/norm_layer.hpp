#pragma once

#include <string>

#include "kernels/norm.hpp"
#include "model/block.hpp"
#include "parallel/parameters.hpp"

namespace proa {

/// A stack's kind of norm. With `Split::columns` its rows are cut over the tensor ranks, and its
/// statistics are still those of the whole row, or of each of the stack's `inner_norm_groups`.
class NormLayer {
 public:
  /// One entry for each group.
  using Saved = std::vector<NormSaved>;

  NormLayer(ParameterSet& parameters, const std::string& name, const StackConfig& stack,
            Index width, Split split = Split::none);

  /// Says that it runs on the rows that the tensor ranks share between them.
  void see_some_tokens();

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

}  // namespace proa
