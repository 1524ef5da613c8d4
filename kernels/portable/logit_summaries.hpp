// Tensor ranks share the columns of the logits. Each summarises its own columns into its own slots
// of a row of zeros, so that one all-reduce gives every rank all the summaries.
#pragma once

#include <algorithm>

#include "kernels/ops/logits.hpp"
#include "kernels/portable/storage.hpp"

namespace proa::portable {

/// Every summary starts with the largest logit, and the sum of exp(logit - largest).
constexpr int peak_slot = 0;
constexpr int sum_slot = 1;

/// The loss's ends with the sum of target * logit.
constexpr int target_slot = 2;
constexpr int loss_slots = 3;

/// Top-k's goes on with a logit and a global column for each candidate. The column is -1 if the
/// rank has run out of candidates.
constexpr int first_candidate_slot = 2;

/// z-loss's gradient is a multiple of the softmax, so it only scales that part of cross-entropy's.
PROA_INLINE float softmax_gain(float z_loss, float logsumexp) { return 1 + 2 * z_loss * logsumexp; }

/// The target of a column is `floor`, plus `extra` for the label.
struct SmoothedTarget {
  explicit SmoothedTarget(const CrossEntropy& problem)
      : floor(problem.smoothing /
              static_cast<float>(std::max<Index>(problem.shards.width(problem.logits) - 1, 1))),
        extra(1 - problem.smoothing - floor) {}

  PROA_INLINE float of(int column, int label) const {
    return column == label ? floor + extra : floor;
  }

  float floor, extra;
};

}  // namespace proa::portable
