#pragma once

#include <string>
#include <vector>

#include "model/stage.hpp"

namespace proa {

struct TranslateOptions {
  /// Sentences decoded together on one replica.
  Index batch = 64;
  /// The most tokens in an output; 0 leaves it to the deck.
  Index max_length = 0;
  /// Shows progress, and warns of lines that are cut.
  bool verbose = false;
  /// If set, all ranks ask it together between batches. If it says so, no lines come back.
  std::function<bool()> should_stop;
};

/// One line out for each line in; a blank line gives a blank one. Collective over all ranks, which
/// all have `lines`. The replicas share the work, and every rank gets the result.
std::vector<std::string> translate_lines(const Stage& stage, const Config& config,
                                         const Tokenizer& tokenizer,
                                         const std::vector<std::string>& lines,
                                         const TranslateOptions& options);

}  // namespace proa
