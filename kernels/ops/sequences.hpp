#pragma once

#include "kernels/runtime/tensor.hpp"

namespace proa {

/// Says which rows of a [tokens, width] tensor form which sequence. All tensors are int32.
struct Sequences {
  /// [sequences, 2]: first row and length.
  Tensor spans;
  /// [tokens]: each row's sequence, and its position in that sequence. A KV cache has neither.
  Tensor owners;
  Tensor positions;
  /// The length of the longest sequence.
  Index longest = 0;

  Index count() const { return spans.rows(); }
};

}  // namespace proa
