#pragma once

#include <cstdint>
#include <optional>

#include "text/tokenizer.hpp"

namespace proa {

struct Sample {
  static constexpr Token uncounted = -1;

  Tokens source;
  Tokens decoder_input;
  /// The target at each decoder position, or `uncounted`.
  Tokens labels;
  /// Decides the sample's dropout masks. It follows from the seed and the place in the stream.
  std::uint64_t key = 0;

  // With no decoder, the labels are those of some places in the source.
  std::vector<std::int32_t> masked_places;
  /// Where the source's second text starts; 0 if it has one.
  std::int64_t second_segment = 0;
  /// The class or the score of the sample as a whole.
  std::optional<float> answer;
  /// BERT's source: cls first sep, then second sep unless that is null.
  void set_texts(const Tokens& first, const Tokens* second, const SpecialTokens& special) {
    source = {special.cls};
    for (const Tokens* text : {&first, second}) {
      if (!text) continue;
      if (text == second) second_segment = std::ssize(source);
      source.insert(source.end(), text->begin(), text->end());
      source.push_back(special.sep);
    }
  }

  /// Frames the target as the model expects.
  void set_target(const Tokens& target, const SpecialTokens& special) {
    labels = target;
    if (special.framing == Framing::bart) labels.insert(labels.begin(), special.bos);
    decoder_input = labels;
    decoder_input.insert(decoder_input.begin(), special.decoder_start());
    labels.push_back(special.eos);
  }
};

}  // namespace proa
