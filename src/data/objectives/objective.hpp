#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/random.hpp"
#include "base/sample.hpp"
#include "data/objectives/objective_config.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::data {

struct Passage {
  Tokens tokens;
  /// Where the sentences after the first start. Given only to an objective that needs them.
  std::vector<Index> sentence_starts;
  /// Up to so many tokens of another document, from the start of a sentence. Given likewise.
  std::function<Tokens(Index, Random&)> unrelated_text;
};

/// What objectives need to know of the tokenizer.
struct ObjectiveTokens {
  tokenizer::SpecialTokens special;
  /// By id. Empty unless whole words are masked.
  std::vector<bool> continues_word;
};

/// Turns clean text into a sample. No sample passes the deck's lengths or runs out of sentinels.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  /// The most tokens of text that a sample is made from.
  virtual Index window() const = 0;
  virtual bool needs_sentences() const { return false; }
  /// The passage is not empty.
  virtual Sample corrupt(Passage passage, Random& random) const = 0;
};

/// Throws if the deck's lengths or sentinels cannot hold a typical sample.
std::unique_ptr<Objective> make_objective(const ObjectiveConfig& config, ObjectiveTokens tokens);

/// The BART paper's noises.
std::unique_ptr<Objective> make_denoising(const ObjectiveConfig& config,
                                          tokenizer::SpecialTokens special);

/// BERT's masked words, in pairs of texts if `next_sentence`. Random tokens are below `vocabulary`.
std::unique_ptr<Objective> make_masked_words(const ObjectiveConfig& config, bool next_sentence,
                                             tokenizer::SpecialTokens special, Index vocabulary);

}  // namespace proa::data
