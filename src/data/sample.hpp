#pragma once

#include <cstdint>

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

  /// The decoder reads bos + target, and predicts target + eos.
  void set_target(const Tokens& target, const SpecialTokens& special) {
    decoder_input = labels = target;
    decoder_input.insert(decoder_input.begin(), special.bos);
    labels.push_back(special.eos);
  }
};

}  // namespace proa
