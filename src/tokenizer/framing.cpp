#include "tokenizer/framing.hpp"

namespace proa::tokenizer {

void set_texts(Sample& sample, const Tokens& first, const Tokens* second,
               const SpecialTokens& special) {
  Tokens& source = sample.source;
  source = {special.cls};
  for (const Tokens* text : {&first, second}) {
    if (!text) continue;
    if (text == second) sample.second_segment = std::ssize(source);
    source.insert(source.end(), text->begin(), text->end());
    source.push_back(special.sep);
  }
}

void set_target(Sample& sample, const Tokens& target, const SpecialTokens& special) {
  const Framing framing = special.framing();
  sample.labels = framing.target_prefix;
  sample.labels.insert(sample.labels.end(), target.begin(), target.end());
  sample.decoder_input = sample.labels;
  sample.decoder_input.insert(sample.decoder_input.begin(), framing.decoder_start);
  sample.labels.push_back(special.eos);
}

}  // namespace proa::tokenizer
