// Corpus scores as sacreBLEU 2 computes them with its defaults, from 0 to 100.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "scores/score_units.hpp"

namespace proa::scores {

using Lines = std::vector<std::string>;

struct Bleu {
  static constexpr int orders = 4;

  double score = 0;
  double brevity_penalty = 0;
  std::array<std::int64_t, orders> matches{}, totals{};
  std::int64_t hypothesis_length = 0, reference_length = 0;
  /// The one that sacreBLEU prints for the same score.
  std::string signature;
};

struct Chrf {
  double score = 0;
  std::string signature;
};

/// Cased. Each of `references` is parallel to `hypotheses`.
Bleu corpus_bleu(const Lines& hypotheses, const std::vector<Lines>& references,
                 BleuTokenizer tokenizer = BleuTokenizer::v13a);

/// Character 6-grams, with recall weighted twice. Two orders of words make it chrF++.
Chrf corpus_chrf(const Lines& hypotheses, const std::vector<Lines>& references,
                 int word_orders = 0);

}  // namespace proa::scores
