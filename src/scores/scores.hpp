// Corpus scores as sacreBLEU 2 computes them with its defaults, from 0 to 100.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "scores/score_units.hpp"

namespace proa::scores {

using Lines = std::vector<std::string>;
/// For each hypothesis, its one or more references.
using References = std::vector<std::vector<std::string>>;

struct Bleu {
  static constexpr int orders = 4;

  double score = 0;
  double brevity_penalty = 0;
  std::array<std::int64_t, orders> matches{}, totals{};
  std::int64_t hypothesis_length = 0, reference_length = 0;
  /// The signature that sacreBLEU prints for the same settings.
  std::string signature;
};

struct Chrf {
  double score = 0;
  std::string signature;
};

/// Case-sensitive BLEU.
Bleu corpus_bleu(const Lines& hypotheses, const References& references,
                 BleuTokenizer tokenizer = BleuTokenizer::v13a);

/// chrF over character n-grams up to 6, with beta = 2. `word_orders` = 2 gives chrF++.
Chrf corpus_chrf(const Lines& hypotheses, const References& references, int word_orders = 0);

}  // namespace proa::scores
