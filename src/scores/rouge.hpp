#pragma once

#include "scores/scores.hpp"

namespace proa::scores {

/// F-measures from 0 to 100, as means over the examples.
struct Rouge {
  double unigrams = 0, bigrams = 0;
  /// The longest common subsequence of the whole texts, and that of their lines (ROUGE-Lsum).
  double subsequence = 0, line_subsequences = 0;
};

/// Equals Google's rouge-score, which sees only the letters a to z and the digits. Each measure
/// takes the reference that suits it best.
Rouge corpus_rouge(const Lines& hypotheses, const References& references, bool stems);

}  // namespace proa::scores
