#pragma once

#include <optional>

#include "kernels/ops/dropout.hpp"
#include "kernels/ops/shards.hpp"
#include "kernels/runtime/device.hpp"

namespace proa {

/// y = (gain + gain_offset) * (x - mean) / sqrt(variance + epsilon) + shift, row by row in fp32.
/// `gain` and `shift` are LayerNorm's weight and bias. Without `shift` this is RMSNorm, in which
/// the mean counts as zero.
struct Norm {
  Tensor gain;   // fp32 [width]
  Tensor shift;  // fp32 [width], or absent
  float epsilon = 1e-5F;
  float gain_offset = 0;
  Shards shards;
};

/// What forward keeps for backward.
struct NormSaved {
  /// What was normalised: x, plus the branch if there was one.
  Tensor input;
  /// fp32 [2, tokens]: each row's mean and variance.
  Tensor moments;
  /// How the branch was added. It is present only if forward had a branch.
  std::optional<ResidualJoin> join;
};

/// Returns norm(x + dropout(branch)), or norm(x) if the branch is absent. All are [tokens, width].
/// The sum is first rounded to x's type, so the result equals `add_dropped` followed by the norm.
Tensor normalize(const Device& device, const Norm& norm, const Tensor& x,
                 const ResidualBranch& branch, NormSaved& saved);

/// The gradients of the norm's weight and bias, to which backward adds. RMSNorm has no `d_shift`.
struct NormParameterGradients {
  Tensor d_gain;
  Tensor d_shift;
};

struct NormInputGradients {
  Tensor dx;
  /// Absent if forward had no branch.
  Tensor d_branch;
};

/// `d_bypass`, if present, is the gradient that reaches the norm's input by the residual
/// connection.
NormInputGradients normalize_backward(const Device& device, const Norm& norm,
                                      const NormSaved& saved, const Tensor& dy,
                                      const Tensor& d_bypass,
                                      const NormParameterGradients& parameters);

}  // namespace proa
