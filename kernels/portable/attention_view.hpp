#pragma once

#include "kernels/attention.hpp"
#include "kernels/portable/mask.hpp"
#include "kernels/portable/storage.hpp"

namespace proa::portable {

/// An `Attention` and its result, as kernels capture them.
template <class T>
struct AttentionView {
  AttentionView(const Attention& attention, const Attended& attended)
      : q(attention.q),
        k(attention.k),
        v(attention.v),
        output(attended.output),
        log_sums(attended.log_sums),
        bias(attention.bias),
        query_spans(attention.queries.spans),
        key_spans(attention.keys.spans),
        positions(attention.queries.positions),
        mask(attention.dropout),
        heads(attention.heads),
        head_size(attention.head_size()),
        centre(attention.bias.columns() / 2),
        scale(attention.scale),
        causal(attention.causal) {}

  /// How many keys of its sequence a query token sees.
  PROA_INLINE Index visible(Index sequence, Index token) const {
    return causal ? positions[token] + 1 : key_spans(sequence, 1);
  }

  Matrix<T> q, k, v, output;
  Floats log_sums, bias;
  Integers query_spans, key_spans, positions;
  Mask mask;
  Index heads, head_size, centre;
  float scale;
  bool causal;
};

}  // namespace proa::portable
