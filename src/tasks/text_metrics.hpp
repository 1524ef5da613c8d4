// BLEU, chrF and ROUGE, for any task whose outputs are text.
#pragma once

#include "tasks/held_out.hpp"

namespace proa::tasks {

/// The names of the text metrics that a deck asks for, by listing, monitoring or naming them.
/// Translation always has BLEU.
std::vector<std::string> text_metric_names(const deck::Config& config);

/// Appends those metrics to `result.scores`.
void add_text_scores(const deck::Config& config, const HeldOut& set, SetResult& result);

}  // namespace proa::tasks
