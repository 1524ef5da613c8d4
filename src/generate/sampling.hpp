#pragma once

#include <span>

#include "kernels/ops/top_k.hpp"

namespace proa::generate {

/// Tokens are drawn from softmax(logits / temperature), restricted first to the `top_k` most likely
/// tokens, and then to the fewest of these that hold `top_p` of their probability.
struct Sampling {
  /// Zero means no limit.
  Index top_k = 0;
  double top_p = 1;
  double temperature = 1;
};

/// Draws a token with an id below `limit` from an unsharded row of logits. `uniform` is a random
/// number in [0, 1).
Candidate draw_token(std::span<const float> logits, Index limit, const Sampling& sampling,
                     double uniform);

}  // namespace proa::generate
