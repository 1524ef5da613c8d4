#include "data/pairs/pair_format.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "kernels/runtime/hash.hpp"
#include "tokenizer/framing.hpp"

namespace proa::data {
namespace {

Tokens cut(Tokens sentence, Index room) {
  sentence.resize(std::min(std::ssize(sentence), room));
  return sentence;
}

}  // namespace

Tokens PairFormat::source(Tokens sentence) const {
  const tokenizer::SpecialTokens& special = tokenizers.source.special();
  const bool as_in_nemo = special.framing == tokenizer::Framing::nemo;
  const bool opens = as_in_nemo ? marks_source : special.framing != tokenizer::Framing::t5;
  const bool closes = !as_in_nemo || marks_source;
  Tokens framed = tag;
  if (opens) framed.push_back(special.bos);
  std::ranges::copy(cut(std::move(sentence), longest - std::ssize(framed) - (closes ? 1 : 0)),
                    std::back_inserter(framed));
  if (closes) framed.push_back(special.eos);
  return framed;
}

Sample PairFormat::sample(SentencePair pair) const {
  Sample made{source(std::move(pair.source))};
  tokenizer::set_target(made, cut(std::move(pair.target), longest - 2),
                        tokenizers.target().special());
  return made;
}

Tokens language_tag(const tokenizer::Tokenizer& tokenizer, const std::string& language) {
  const auto& tags = tokenizer.special().languages;
  if (tags.empty()) return {};
  if (tags.contains(language)) return {tags.at(language)};
  std::vector<std::string> known;
  for (const auto& [name, id] : tags) known.push_back(name);
  if (language.empty())
    throw InputError(
        "this model has several target languages; pass --target-language with one of {}",
        join(known));
  throw InputError("this model's target languages are {}, and not {}", join(known), language);
}

std::uint64_t fingerprint_pairs(Index slots, Index pairs,
                                const std::function<SentencePair(Index)>& pair) {
  constexpr Index opening = 64;
  auto key = static_cast<std::uint64_t>(slots);
  for (Index number = 0; number < std::min(opening, pairs); ++number) {
    const SentencePair sides = pair(number);
    for (const Tokens* side : {&sides.source, &sides.target})
      for (const Token token : *side) key = derive(key, token);
  }
  return key;
}

}  // namespace proa::data
