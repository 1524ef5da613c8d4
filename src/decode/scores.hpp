// Corpus scores as sacreBLEU 2 computes them with its defaults, from 0 to 100.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace proa {

using Lines = std::vector<std::string>;

struct Bleu {
  static constexpr int orders = 4;

  double score = 0;
  double brevity_penalty = 0;
  std::array<std::int64_t, orders> matches{}, totals{};
  std::int64_t hypothesis_length = 0, reference_length = 0;
};

/// Cased, with the 13a tokenizer. Each of `references` is parallel to `hypotheses`.
Bleu corpus_bleu(const Lines& hypotheses, const std::vector<Lines>& references);

/// Character 6-grams, with recall weighted twice.
double corpus_chrf(const Lines& hypotheses, const std::vector<Lines>& references);

/// The words of a line, as the WMT script mteval-v13a splits them.
std::vector<std::string> words_13a(std::string_view line);

}  // namespace proa
