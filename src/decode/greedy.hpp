#pragma once

#include <vector>

#include "model/stage.hpp"

namespace proa {

struct Prompt {
  Tokens source;
  /// The most tokens to generate, eos included.
  Index limit = 1;
};

struct DecodingTokens {
  Token bos = 0;
  Token eos = 0;
  /// Rows of the embedding from here on have no token, and are never generated.
  Index count = 0;
};

/// Takes the likeliest token at each step, keeping keys and values from step to step. Each sequence
/// stops on its own. Collective over one replica's ranks, which all get the outputs, less eos.
std::vector<Tokens> decode_greedily(const Stage& stage, const std::vector<Prompt>& prompts,
                                    const DecodingTokens& tokens);

}  // namespace proa
