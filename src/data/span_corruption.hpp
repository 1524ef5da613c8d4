#pragma once

#include <vector>

#include "base/share.hpp"
#include "data/random.hpp"
#include "data/sample.hpp"
#include "deck/config.hpp"

namespace proa {

/// NeMo's T5 objective. Spans of the text are replaced by sentinels, and the target gives each
/// sentinel followed by its span. Where NeMo would stop in mid-run for want of sentinels or of room
/// in the target, a sample here gets fewer spans.
class SpanCorruption {
 public:
  /// Throws if the target or the sentinels cannot hold a typical sample.
  SpanCorruption(const PretrainingConfig& config, SpecialTokens special);

  /// The most tokens of text in a sample.
  Index window() const { return window_; }
  Sample corrupt(const Tokens& text, std::uint64_t key) const;

 private:
  Index budget(Index tokens) const;
  Index draw_length(Random& random) const;
  std::vector<Range> choose_spans(const Tokens& text, Random& random) const;

  double rate_;
  Index window_;
  Index target_length_;
  SpecialTokens special_;
  /// The running sums of the probabilities of lengths 1, 2, ...
  std::vector<double> length_odds_;
};

}  // namespace proa
