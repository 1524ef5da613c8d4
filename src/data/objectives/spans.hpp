#pragma once

#include <limits>
#include <vector>

#include "base/share.hpp"
#include "data/objectives/objective.hpp"

namespace proa::data {

/// A distribution of span lengths.
class SpanLengths {
 public:
  /// Geometric or harmonic, as the deck says.
  explicit SpanLengths(const SpanConfig& spans);
  /// A normal whose variance is its mean, clamped and rounded down.
  SpanLengths(Index least, double mean, Index greatest);

  Index draw(Random& random) const;
  Index least() const { return least_; }
  double mean() const;

 private:
  Index least_ = 1;
  /// The probability of each length from `least_` on, or less.
  std::vector<double> cumulative_;
};

/// Chooses spans as NeMo does: from random starts, in tokens or whole words, until a share of the
/// text is masked.
struct SpanChooser {
  double rate;
  SpanLengths lengths;
  bool whole_words = false;
  /// Where NeMo would stop in mid-run for want of sentinels or of room, a sample gets fewer spans.
  Index most_spans = std::numeric_limits<Index>::max();
  /// For the masked tokens, and one more for each span.
  Index room = std::numeric_limits<Index>::max();

  /// The tokens to mask in a text of `tokens`, cut to at most `limit`.
  Index budget(Index tokens, Index limit) const;
  /// In order, and without overlaps.
  std::vector<Range> choose(const Tokens& text, Index limit, const ObjectiveTokens& tokens,
                            Random& random) const;
};

}  // namespace proa::data
