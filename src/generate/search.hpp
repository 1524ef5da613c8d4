#pragma once

#include "generate/beam.hpp"
#include "generate/logit_rules.hpp"
#include "generate/step_decoder.hpp"

namespace proa::generate {

/// Returns each prompt's `Beam::results`. No prompt affects another. Collective over one replica's
/// ranks, which all get the result.
std::vector<std::vector<Hypothesis>> decode(const model::Stage& stage,
                                            const std::vector<Prompt>& prompts,
                                            const LogitRules& rules, const Search& search = {});

}  // namespace proa::generate
