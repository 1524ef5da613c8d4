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
  /// A normal distribution whose variance equals its mean. Draws are clamped and rounded down.
  SpanLengths(Index least, double mean, Index greatest);

  Index draw(Random& random) const;
  Index least() const { return least_; }
  double mean() const;

 private:
  Index least_ = 1;
  /// Entry i is the probability that a length is at most `least_` + i.
  std::vector<double> cumulative_;
};

/// Chooses spans as NeMo does: from random starts, in tokens or whole words, until a share of the
/// text is masked.
struct SpanChooser {
  double rate;
  SpanLengths lengths;
  bool whole_words = false;
  /// If sentinels or target length run out, a sample gets fewer spans. NeMo would stop the run.
  Index most_spans = std::numeric_limits<Index>::max();
  /// The target length available, which must hold the masked tokens and one sentinel per span.
  Index target_budget = std::numeric_limits<Index>::max();

  /// How many tokens to mask in a text of `tokens` tokens that was truncated to `limit`.
  Index budget(Index tokens, Index limit) const;
  /// Returns the spans to mask, sorted and without overlaps.
  std::vector<Range> choose(const Tokens& text, Index limit, const ObjectiveTokens& tokens,
                            Random& random) const;
};

}  // namespace proa::data
