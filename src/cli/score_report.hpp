#pragma once

#include "cli/command.hpp"
#include "cli/json_output.hpp"
#include "scores/scores.hpp"

namespace proa::cli {

/// BLEU, chrF and chrF++, as `score` and `evaluate` show them.
struct ScoreReport {
  /// BLEU's tokenizer comes from --tokenize, or else from the target language.
  ScoreReport(const scores::Lines& hypotheses, const scores::References& references,
              const Arguments& arguments, std::string_view language = {});

  Json json() const;
  /// The scores on one line, and their signatures below.
  std::string text() const;

  std::int64_t lines;
  scores::Bleu bleu;
  scores::Chrf chrf, chrf_plus_plus;
};

}  // namespace proa::cli
