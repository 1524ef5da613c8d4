#include "tokenizer/framing.hpp"

#include <algorithm>

namespace proa::tokenizer {

void set_texts(Sample& sample, const Tokens& first, const Tokens* second,
               const SpecialTokens& special) {
  Tokens& source = sample.source;
  source = {special.cls};
  for (const Tokens* text : {&first, second}) {
    if (!text) continue;
    if (text == second && special.doubles_separator) source.push_back(special.sep);
    if (text == second) sample.second_segment = std::ssize(source);
    source.insert(source.end(), text->begin(), text->end());
    source.push_back(special.sep);
  }
}

void set_target(Sample& sample, const Tokens& target, const SpecialTokens& special) {
  const Framing framing = special.framing();
  sample.labels = framing.target_prefix;
  sample.labels.insert(sample.labels.end(), target.begin(), target.end());
  sample.labels.push_back(special.eos);
  sample.labels.insert(sample.labels.end(), framing.target_suffix.begin(),
                       framing.target_suffix.end());
  sample.decoder_input = {framing.decoder_start};
  sample.decoder_input.insert(sample.decoder_input.end(), sample.labels.begin(),
                              sample.labels.end() - 1);
}

Sample classifier_input(const Tokenizer& tokenizer, const std::vector<std::string>& texts,
                        std::int64_t longest) {
  Tokens first, second;
  const Tokens* second_if_any = texts.size() > 1 ? &second : nullptr;
  Sample sample;
  set_texts(sample, first, second_if_any, tokenizer.special());
  const std::int64_t room = std::max<std::int64_t>(longest - std::ssize(sample.source), 0);

  first = tokenizer.encode(texts.front());
  if (second_if_any) second = tokenizer.encode(texts.back());
  while (std::ssize(first) + std::ssize(second) > room)
    (first.size() > second.size() ? first : second).pop_back();
  set_texts(sample, first, second_if_any, tokenizer.special());
  return sample;
}

}  // namespace proa::tokenizer
