#pragma once

#include "kernels/portable/attention_scores.hpp"

namespace proa::portable {

/// An `Attention` and its result, as kernels capture them.
template <class T>
struct AttentionView {
  AttentionView(const Attention& attention, const Attended& attended)
      : q(attention.q),
        k(attention.k),
        v(attention.v),
        output(attended.output),
        logsumexp(attended.logsumexp),
        query_spans(attention.queries.spans),
        key_spans(attention.keys.spans),
        positions(attention.queries.positions),
        scores(attention),
        heads(attention.heads),
        head_size(attention.head_size()) {}

  /// How many keys of its sequence a query token sees.
  PROA_INLINE Index visible(Index sequence, Index token) const {
    return scores.visible_keys(positions[token], key_spans(sequence, 1));
  }

  /// A query token's bias for each key of its sequence.
  PROA_INLINE const float* biases(Index token, Index head) const {
    return scores.bias_from(head, -positions[token]);
  }

  Matrix<T> q, k, v, output;
  Floats logsumexp;
  Integers query_spans, key_spans, positions;
  AttentionScores scores;
  Index heads, head_size;
};

}  // namespace proa::portable
