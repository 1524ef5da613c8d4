#pragma once

#include <optional>

#include "generate/sampling.hpp"
#include "generate/step_decoder.hpp"

namespace proa::generate {

struct DecodingTokens {
  Token bos = 0;
  Token eos = 0;
  /// The tokenizer's size. Embedding rows from here on are padding, and are never generated.
  Index count = 0;
  /// Every output starts with these tokens, which add nothing to its log probability.
  Tokens forced_prefix;
};

/// Beam search as in NeMo: a finished hypothesis stays in the beam until better ones displace it,
/// and the search ends when every hypothesis in the beam has finished. A beam of one is greedy.
struct Search {
  /// The beam size, or with `sampling` the number of independent samples.
  Index width = 1;
  double length_penalty = 0;
  std::optional<Sampling> sampling;

  /// The length-penalised score of a hypothesis of `tokens` generated tokens, eos included.
  double score(double log_probability, Index tokens) const;
};

struct Hypothesis {
  /// The last token is eos, unless the hypothesis reached its length limit first.
  Tokens tokens;
  double log_probability = 0;
};

/// Returns at most `width` hypotheses for each prompt: best first, or for sampling in the order
/// drawn. No prompt affects another. Collective over one replica's ranks, which all get the result.
std::vector<std::vector<Hypothesis>> decode(const model::Stage& stage,
                                            const std::vector<Prompt>& prompts,
                                            const DecodingTokens& tokens,
                                            const Search& search = {});

}  // namespace proa::generate
