// The work on each pair that any rank or thread can do: tokenizing it, and finding the facts on
// which it is later kept or dropped.
#pragma once

#include <unordered_set>

#include "data/pairs/augmentation.hpp"
#include "data/pairs/pair_reader.hpp"
#include "tokenizer/text_loss.hpp"

namespace proa::data {

/// Hashes text so that neither the form of its accents nor its spacing matters.
std::uint64_t hash_text(std::string_view text);

/// Everything that decides which samples come from a corpus of pairs.
struct PairRecipe {
  PairFormat format;
  /// The deck section that holds these settings, for messages.
  std::string section;
  Overlong overlong = Overlong::truncate;
  NemoCleaning nemo_cleaning;
  Cleaning cleaning;
  /// The hashes of the validation texts, if training must avoid them.
  std::unordered_set<std::uint64_t> validation_texts;
  /// If positive, each slot is a batch of about this many tokens.
  Index batch_tokens = 0;
  /// Whether a sentinel's name in the text stands for that token, as it does in fine-tuning.
  bool names_sentinels = false;
  /// It applies as samples are drawn, so cleaning, batching and the cache see only clean pairs.
  Augmentation augmentation;
};

struct ExaminedPair {
  TextPair::Defect defect = TextPair::Defect::none;
  std::string message;
  /// The source's tokens include the prefix.
  SentencePair tokens;
  bool has_blank_side = false;
  /// U+FFFD shows that an earlier program could not decode the text.
  bool has_replacement_character = false;
  /// These are set only if the cleaning compares texts.
  std::uint64_t source_hash = 0, target_hash = 0;
  tokenizer::TextLoss source_loss, target_loss;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(defect, message, tokens, has_blank_side, has_replacement_character, source_hash,
            target_hash, source_loss, target_loss);
  }
};

/// It is thread-safe.
class PairExaminer {
 public:
  PairExaminer(const PairRecipe& recipe, std::string prefix);

  ExaminedPair examine(const TextPair& pair) const;
  /// For a pair that was stored as tokens, and whose text we know only by decoding them.
  ExaminedPair examine(SentencePair tokens) const;

  Index prefix_tokens() const {
    return std::ssize(encode(recipe_.format.tokenizers.source, prefix_));
  }

 private:
  Tokens encode(const tokenizer::Tokenizer& tokenizer, std::string_view text) const;
  ExaminedPair describe(std::string_view source, std::string_view target,
                        SentencePair tokens) const;

  const PairRecipe& recipe_;
  std::string prefix_;
  tokenizer::TextLossMeter source_meter_, target_meter_;
};

}  // namespace proa::data
