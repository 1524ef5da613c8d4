// BERT's pre-training samples: [CLS] A [SEP] B [SEP], with some tokens to predict.
#include <algorithm>

#include "base/errors.hpp"
#include "data/objectives/objective.hpp"
#include "tokenizer/framing.hpp"

namespace proa::data {
namespace {

class MaskedWords : public Objective {
 public:
  MaskedWords(const ObjectiveConfig& config, bool next_sentence, tokenizer::SpecialTokens special,
              Index vocabulary)
      : config_(config),
        pairs_(next_sentence),
        special_(std::move(special)),
        vocabulary_(vocabulary) {}

  Index window() const override { return config_.source_length - (pairs_ ? 3 : 2); }
  bool needs_sentences() const override { return pairs_; }

  Sample corrupt(Passage passage, Random& random) const override {
    const Index max_tokens =
        random.uniform() < config_.short_share ? 2 + random.below(window() - 1) : window();
    passage.tokens.resize(std::min(std::ssize(passage.tokens), max_tokens));
    Sample sample;
    if (pairs_)
      sample = make_pair(passage, max_tokens, random);
    else
      tokenizer::set_texts(sample, passage.tokens, nullptr, special_);
    mask(sample, random);
    return sample;
  }

 private:
  // An unrelated second text is as long as the true one, so that length does not reveal the label.
  Sample make_pair(Passage& passage, Index max_tokens, Random& random) const {
    const Tokens& text = passage.tokens;
    std::vector<Index>& cuts = passage.sentence_starts;
    std::erase_if(cuts, [&](Index start) { return start == 0 || start >= std::ssize(text); });
    const Index cut = cuts.empty() ? std::ssize(text) : cuts[random.below(std::ssize(cuts))];
    Tokens first(text.begin(), text.begin() + cut), second(text.begin() + cut, text.end());
    const bool unrelated = cuts.empty() || random.uniform() < 0.5;
    if (unrelated)
      second = passage.unrelated_text(cuts.empty() ? max_tokens : std::ssize(second), random);
    while (std::ssize(first) + std::ssize(second) > max_tokens) {
      Tokens& longer = first.size() > second.size() ? first : second;
      longer.erase(random.uniform() < 0.5 ? longer.begin() : longer.end() - 1);
    }
    Sample sample{.sequence_label = unrelated ? 1 : 0};
    tokenizer::set_texts(sample, first, &second, special_);
    return sample;
  }

  void mask(Sample& sample, Random& random) const {
    Tokens& source = sample.source;
    std::vector<std::int32_t>& places = sample.masked_places;
    for (std::int32_t place = 1; place + 1 < std::ssize(source); ++place)
      if (place + 1 != sample.second_segment) places.push_back(place);
    const Index count = std::min(config_.masked_count(std::ssize(source)), std::ssize(places));
    for (Index i = 0; i < count; ++i)
      std::swap(places[i], places[i + random.below(std::ssize(places) - i)]);
    places.resize(count);
    std::ranges::sort(places);
    for (const std::int32_t place : places) {
      sample.labels.push_back(source[place]);
      const double draw = random.uniform();
      if (draw < 0.9)
        source[place] = draw < 0.8 ? special_.mask : static_cast<Token>(random.below(vocabulary_));
    }
  }

  ObjectiveConfig config_;
  bool pairs_;
  tokenizer::SpecialTokens special_;
  Index vocabulary_;
};

}  // namespace

std::unique_ptr<Objective> make_masked_words(const ObjectiveConfig& config, bool next_sentence,
                                             tokenizer::SpecialTokens special, Index vocabulary) {
  if (config.source_length < 5)
    throw InputError("model.data.seq_length = {} leaves no room for two texts; raise it",
                     config.source_length);
  return std::make_unique<MaskedWords>(config, next_sentence, std::move(special), vocabulary);
}

}  // namespace proa::data
