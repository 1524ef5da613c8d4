// Turns one step's logits into the tokens that may extend each hypothesis.
#pragma once

#include "generate/logit_rules.hpp"
#include "kernels/ops/top_k.hpp"
#include "model/stage.hpp"

namespace proa::generate {

/// Returns the `count` best tokens for each of the outputs so far, under the rules. If a row has
/// fewer, the rest are negative. Collective over the tensor ranks. A beam search applies the rules
/// to log probabilities, and a greedy one to logits, as in transformers.
std::vector<Candidate> best_candidates(const Device& device, const model::HeadOutputs& head,
                                       const std::vector<const Tokens*>& outputs,
                                       const LogitRules& rules, Index count, bool is_greedy);

}  // namespace proa::generate
