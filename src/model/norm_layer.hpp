#pragma once

#include <string>

#include "kernels/norm.hpp"
#include "model/pass.hpp"
#include "parallel/parameters.hpp"

namespace proa {

/// A stack's kind of norm. With `Split::columns` its rows are cut over the tensor ranks, and its
/// statistics are still those of the whole row, or of each of the stack's `inner_norm_groups`.
class NormLayer {
 public:
  struct Saved {
    Tensor x;
    /// For each group.
    std::vector<Tensor> moments;
  };

  NormLayer(ParameterSet& parameters, const std::string& name, const StackConfig& stack,
            Index width, Split split = Split::none);

  /// Says that it runs on the rows that the tensor ranks share between them.
  void see_some_tokens();

  Tensor forward(const Pass& pass, const Tensor& x, Saved& saved) const;
  /// `d_bypass`, if present, is added to the result: the gradient that went round the norm.
  Tensor backward(const Pass& pass, const Tensor& dy, const Saved& saved,
                  const Tensor& d_bypass = {}) const;

 private:
  Tensor group_of(const Tensor& whole, Index group) const;
  Norm describe(const Pass& pass, Index group) const;

  float epsilon_;
  float gain_offset_;
  /// Those that lie wholly on this rank; 0 if the row is not in groups.
  Index groups_;
  ParameterBuffer* gain_;
  ParameterBuffer* shift_ = nullptr;
};

}  // namespace proa
