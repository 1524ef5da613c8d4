// Changes to training pairs that are drawn afresh each time that a pair is used.
#pragma once

#include "data/pairs/pair_format.hpp"
#include "tokenizer/subword_sampler.hpp"

namespace proa::data {

/// The share of pairs that get each of OpusTrainer's kinds of noise.
struct TextNoise {
  double drop_final_punctuation = 0;
  double upper_case = 0;
  double title_case = 0;
  double typos = 0;

  bool is_on() const { return drop_final_punctuation + upper_case + title_case + typos > 0; }
};

struct Augmentation {
  TextNoise noise;
  tokenizer::SubwordSampling source_sampling, target_sampling;
  /// The corpus's languages, whose rules of case apply. They may be empty.
  std::string source_language, target_language;

  bool is_on() const { return noise.is_on() || source_sampling.is_on() || target_sampling.is_on(); }
};

class PairAugmenter {
 public:
  /// `prefix` starts every source, and gets no noise.
  PairAugmenter(Augmentation settings, PairFormat format, const std::string& prefix);

  /// The result depends on the pair and `key` alone. A change is left out if it would make the pair
  /// too long for the model, so that it never costs any text.
  SentencePair augment(SentencePair pair, std::uint64_t key) const;

 private:
  SentencePair with_noise(const SentencePair& pair, Random& random) const;
  bool fits(const SentencePair& pair) const;

  Augmentation settings_;
  PairFormat format_;
  std::string prefix_;
  std::optional<tokenizer::SubwordSampler> source_sampler_, target_sampler_;
};

}  // namespace proa::data
