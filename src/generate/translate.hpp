#pragma once

#include <string>
#include <vector>

#include "data/pairs/pair_format.hpp"
#include "deck/config.hpp"
#include "generate/search.hpp"

namespace proa::generate {

struct TranslateOptions {
  Search search;
  /// The target's, for a model that has tags.
  std::string language;
  /// Sentences decoded together on one replica.
  Index batch = 64;
  /// The most tokens in an input and in an output; 0 leaves it to the deck.
  Index longest_source = 0, max_length = 0;
  std::uint64_t seed = 0;
  /// Whether a line that is cut gets a warning.
  bool warns = false;
  /// If set, all ranks call it together between batches, with the lines that are done. If it says
  /// to stop, no lines come back.
  std::function<bool(Index)> should_stop;
};

/// The search that the deck asks for.
inline Search search_of(const deck::Config& config) {
  return {config.decoding.beam, config.decoding.length_penalty};
}

struct Translation {
  std::string text;
  double log_probability = 0;
  /// With eos.
  Index tokens = 0;
};

/// Text to text. Every call is collective over all ranks, which all have the lines and get the
/// result; the replicas share the work. `first_line` is the lines' place in their input, from 0.
class Translator {
 public:
  Translator(const model::Stage& stage, const deck::Config& config,
             const tokenizer::Tokenizers& tokenizers, TranslateOptions options);

  /// Each line's hypotheses. A blank line has none.
  std::vector<std::vector<Translation>> translate(const std::vector<std::string>& lines,
                                                  Index first_line = 0) const;
  /// The sample that asks how likely a given translation is.
  Sample pair(const std::string& source, const std::string& target, Index line) const;

  const TranslateOptions& options() const { return options_; }

 private:
  /// Cut to `room`. `what` names the line in the warning.
  Tokens encode(const tokenizer::Tokenizer& tokenizer, const std::string& text, Index room,
                const char* what, Index line) const;
  Tokens encode_source(const std::string& text, Index line) const;
  Tokens framed(Tokens sentence) const;
  Prompt prompt(Tokens sentence, Index line) const;

  const model::Stage& stage_;
  const deck::Config& config_;
  TranslateOptions options_;
  data::PairFormat format_;
};

/// The first of each line's hypotheses.
std::vector<std::string> best_texts(const std::vector<std::vector<Translation>>& translations);

}  // namespace proa::generate
