#pragma once

#include <optional>

#include "generate/sampling.hpp"
#include "generate/step_decoder.hpp"

namespace proa::generate {

struct DecodingTokens {
  Token bos = 0;
  Token eos = 0;
  /// Rows of the embedding from here on have no token, and are never generated.
  Index count = 0;
  /// If not negative, every output starts with it, at no cost.
  Token forced_first = -1;
};

/// Beam search as in NeMo: finished hypotheses keep their places in the beam for as long as they
/// rank, and it ends when all in it have finished. A beam of one is greedy.
struct Search {
  /// The beam, or with `sampling` the number of independent samples.
  Index width = 1;
  double length_penalty = 0;
  std::optional<Sampling> sampling;

  /// `tokens` were generated, eos included.
  double score(double log_probability, Index tokens) const;
};

struct Hypothesis {
  /// The last is eos, unless the limit came first.
  Tokens tokens;
  double log_probability = 0;
};

/// For each prompt, at most `width` hypotheses: the best first, or samples as they were drawn. No
/// prompt affects another. Collective over one replica's ranks, which all get the result.
std::vector<std::vector<Hypothesis>> decode(const model::Stage& stage,
                                            const std::vector<Prompt>& prompts,
                                            const DecodingTokens& tokens,
                                            const Search& search = {});

}  // namespace proa::generate
