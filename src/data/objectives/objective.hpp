#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/random.hpp"
#include "base/sample.hpp"
#include "data/objectives/objective_config.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::data {

/// A window of clean text, from which an objective makes one sample.
struct Passage {
  Tokens tokens;
  /// The offsets of the sentences after the first. Set only if the objective `needs_sentences`.
  std::vector<Index> sentence_starts;
  /// Draws up to the given number of tokens from another document, starting at a sentence. Set only
  /// if the objective `needs_sentences`.
  std::function<Tokens(Index, Random&)> unrelated_text;
};

/// What objectives need to know of the tokenizer.
struct ObjectiveTokens {
  tokenizer::SpecialTokens special;
  /// For each token id, whether it continues a word. Empty unless whole words are masked.
  std::vector<bool> continues_word;
};

/// Turns clean text into a sample. No sample exceeds the deck's lengths or runs out of sentinels.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  /// The largest number of tokens of clean text that one sample uses.
  virtual Index window() const = 0;
  virtual bool needs_sentences() const { return false; }
  /// The passage must not be empty.
  virtual Sample corrupt(Passage passage, Random& random) const = 0;
};

/// Throws if the deck's lengths or sentinels cannot hold a typical sample.
std::unique_ptr<Objective> make_objective(const ObjectiveConfig& config, ObjectiveTokens tokens);

/// Makes the denoising objective of the BART paper.
std::unique_ptr<Objective> make_denoising(const ObjectiveConfig& config,
                                          tokenizer::SpecialTokens special);

/// Makes BERT's masked-LM objective, on pairs of texts if `next_sentence` is set. Random
/// replacement tokens are drawn from the ids below `vocabulary`.
std::unique_ptr<Objective> make_masked_words(const ObjectiveConfig& config, bool next_sentence,
                                             tokenizer::SpecialTokens special, Index vocabulary);

}  // namespace proa::data
