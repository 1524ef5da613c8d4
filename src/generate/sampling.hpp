#pragma once

#include <span>

#include "kernels/ops/top_k.hpp"

namespace proa::generate {

/// Tokens are drawn from softmax(logits / temperature), cut to its `top_k` likeliest, and then to
/// the fewest that hold `top_p` of what is left.
struct Sampling {
  /// Zero for all.
  Index top_k = 0;
  double top_p = 1;
  double temperature = 1;
};

/// One of the first `limit` columns of a whole row of logits. `uniform` is in [0, 1).
Candidate draw_token(std::span<const float> logits, Index limit, const Sampling& sampling,
                     double uniform);

}  // namespace proa::generate
