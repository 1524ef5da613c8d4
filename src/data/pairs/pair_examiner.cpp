#include "data/pairs/pair_examiner.hpp"

#include <algorithm>

#include "base/words.hpp"
#include "io/unicode.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::data {

std::uint64_t hash_text(std::string_view text) {
  std::string plain = io::in_normal_form("NFC", trimmed(text));
  std::ranges::replace_if(
      plain, [](char letter) { return letter == '\t' || letter == '\n' || letter == '\r'; }, ' ');
  const auto are_spaces = [](char one, char next) { return one == ' ' && next == ' '; };
  plain.erase(std::unique(plain.begin(), plain.end(), are_spaces), plain.end());
  return derive(0, plain);
}

PairExaminer::PairExaminer(const PairRecipe& recipe, std::string prefix)
    : recipe_(recipe),
      prefix_(std::move(prefix)),
      source_meter_(recipe.format.tokenizers.source),
      target_meter_(recipe.format.tokenizers.target()) {}

Tokens PairExaminer::encode(const tokenizer::Tokenizer& tokenizer, std::string_view text) const {
  return recipe_.names_sentinels ? tokenizer.encode_example(text) : tokenizer.encode(text);
}

ExaminedPair PairExaminer::examine(const TextPair& pair) const {
  if (pair.defect != TextPair::Defect::none)
    return {.defect = pair.defect, .message = pair.message};
  const tokenizer::Tokenizers& tokenizers = recipe_.format.tokenizers;
  return describe(pair.source, pair.targets.front(),
                  {encode(tokenizers.source, prefix_ + pair.source),
                   encode(tokenizers.target(), pair.targets.front())});
}

ExaminedPair PairExaminer::examine(SentencePair tokens) const {
  const std::string source = recipe_.format.tokenizers.source.decode(tokens.source);
  const std::string target = recipe_.format.tokenizers.target().decode(tokens.target);
  return describe(source, target, std::move(tokens));
}

ExaminedPair PairExaminer::describe(std::string_view source, std::string_view target,
                                    SentencePair tokens) const {
  ExaminedPair pair{.tokens = std::move(tokens)};
  for (const std::string_view side : {source, target}) {
    pair.has_blank_side |= trimmed(side).empty();
    pair.has_replacement_character |= side.find("\uFFFD") != std::string_view::npos;
  }
  pair.has_blank_side |= pair.tokens.source.empty() || pair.tokens.target.empty();
  const Cleaning& cleaning = recipe_.cleaning;
  if (cleaning.drops_identical || cleaning.drops_duplicates || cleaning.drops_validation_overlap) {
    pair.source_hash = hash_text(source);
    pair.target_hash = hash_text(target);
  }
  pair.source_loss = source_meter_.measure(source, pair.tokens.source);
  pair.target_loss = target_meter_.measure(target, pair.tokens.target);
  return pair;
}

}  // namespace proa::data
