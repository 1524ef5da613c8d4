// NeMo's four objectives. As in NeMo, a source gets no bos or eos, but leaves room for them.
#include "data/objectives/objective.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/objectives/spans.hpp"
#include "tokenizer/framing.hpp"

namespace proa::data {
namespace {

/// The target is what follows `pivot`, with no eos, since the text does not end there.
Sample split_at(const Tokens& text, Index pivot, Index longest_target, Token bos) {
  const auto middle = text.begin() + pivot;
  const Tokens labels(middle, middle + std::min(longest_target, text.end() - middle));
  Sample sample{{text.begin(), middle}, {bos}, labels};
  sample.decoder_input.insert(sample.decoder_input.end(), labels.begin(), labels.end() - 1);
  return sample;
}

class PrefixLm : public Objective {
 public:
  PrefixLm(const ObjectiveConfig& config, Token bos)
      : source_length_(config.source_length), target_length_(config.target_length), bos_(bos) {}

  Index window() const override { return source_length_ + target_length_; }

  Sample corrupt(Passage passage, Random& random) const override {
    Tokens& text = passage.tokens;
    if (text.size() == 1) text.insert(text.begin(), bos_);  // neither side may be empty
    return split_at(text, 1 + random.below(std::min(source_length_, std::ssize(text)) - 1),
                    target_length_, bos_);
  }

 private:
  Index source_length_, target_length_;
  Token bos_;
};

/// What T5, UL2 and BART share.
class SpanObjective : public Objective {
 public:
  Index window() const override { return config_.source_length - reserved_; }

 protected:
  SpanObjective(const ObjectiveConfig& config, ObjectiveTokens tokens, Index reserved)
      : config_(config), tokens_(std::move(tokens)), reserved_(reserved) {}

  const ObjectiveConfig& config() const { return config_; }
  const tokenizer::SpecialTokens& special() const { return tokens_.special; }

  SpanChooser usual_spans() const {
    SpanConfig spans = config_.spans;
    if (config_.objective == ObjectiveName::ul2)
      spans.geometric = config_.extreme.geometric_regular;
    return {spans.rate, SpanLengths(spans), spans.whole_words};
  }

  /// Truncates the text to this sample's length, and chooses its spans.
  std::vector<Range> choose(const SpanChooser& chooser, Tokens& text, Random& random) const {
    const bool shortened = window() > 2 && random.uniform() < config_.short_share;
    const Index limit = shortened ? 2 + random.below(window() - 1) : window();
    text.resize(std::min(std::ssize(text), limit));
    return chooser.choose(text, limit, tokens_, random);
  }

  /// Limits a chooser to the available sentinels and the target's length. Throws if a typical
  /// sample would not fit.
  SpanChooser for_sentinels(SpanChooser chooser) const {
    const Index masked = chooser.budget(window(), window());
    const auto spans =
        static_cast<Index>(std::ceil(static_cast<double>(masked) / chooser.lengths.mean()));
    chooser.most_spans = std::ssize(special().sentinels);
    chooser.target_budget = config_.target_length - 1;
    if (chooser.most_spans < spans)
      throw InputError(
          "model.tokenizer.num_sentinel_tokens = {}, but a sample has about {} spans; set it to {}",
          chooser.most_spans, spans, masked);
    if (chooser.target_budget < masked + spans)
      throw InputError(
          "model.data.seq_length_dec = {}, but a target has about {} tokens; set it to {}, "
          "which holds any",
          config_.target_length, masked + spans + 1, 2 * masked + 1);
    return chooser;
  }

  /// Each span becomes a sentinel, and the target gives each sentinel followed by its span.
  Sample with_sentinels(const SpanChooser& chooser, Tokens text, Random& random) const {
    const std::vector<Range> spans = choose(chooser, text, random);
    Sample sample;
    Tokens target;
    auto rest = text.begin();
    auto sentinel = special().sentinels.begin();
    for (const Range& span : spans) {
      sample.source.insert(sample.source.end(), rest, text.begin() + span.first);
      sample.source.push_back(*sentinel);
      rest = text.begin() + span.end();
      target.push_back(*sentinel++);
      target.insert(target.end(), text.begin() + span.first, rest);
    }
    sample.source.insert(sample.source.end(), rest, text.end());
    tokenizer::set_target(sample, target, special());
    return sample;
  }

 private:
  ObjectiveConfig config_;
  ObjectiveTokens tokens_;
  Index reserved_;
};

class T5 : public SpanObjective {
 public:
  T5(const ObjectiveConfig& config, ObjectiveTokens tokens)
      : SpanObjective(config, std::move(tokens), 2), spans_(for_sentinels(usual_spans())) {}

  Sample corrupt(Passage passage, Random& random) const override {
    return with_sentinels(spans_, std::move(passage.tokens), random);
  }

 private:
  SpanChooser spans_;
};

class Ul2 : public SpanObjective {
 public:
  Ul2(const ObjectiveConfig& config, ObjectiveTokens tokens)
      : SpanObjective(config, std::move(tokens), 3), regular_(for_sentinels(usual_spans())) {
    const auto& [rate, least, mean, greatest, pivot, geometric] = config.extreme;
    const SpanConfig& spans = config.spans;
    // Long spans at the usual masking rate, then short and long spans at the extreme masking rate.
    extreme_ = {for_sentinels({spans.rate, {least, mean, greatest}}),
                for_sentinels({rate, {2, spans.mean_span.value_or(5), spans.longest_span}}),
                for_sentinels({rate, {static_cast<Index>(mean), mean, greatest}})};
  }

  Sample corrupt(Passage passage, Random& random) const override {
    enum Mode { regular, sequential, extreme };
    const Index mode = random.below(3);
    Sample sample = mode == sequential
                        ? with_prefix(std::move(passage.tokens), random)
                        : with_sentinels(mode == extreme ? extreme_[random.below(3)] : regular_,
                                         std::move(passage.tokens), random);
    sample.source.insert(sample.source.begin(), special().modes[mode]);
    return sample;
  }

 private:
  Sample with_prefix(Tokens text, Random& random) const {
    if (text.size() == 1) text.insert(text.begin(), special().bos);  // neither side may be empty
    const Index longest = std::min(std::ssize(text), config().source_length - 1);
    const double mean = config().extreme.pivot * static_cast<double>(longest);
    const auto pivot = static_cast<Index>(mean + mean * random.normal());
    return split_at(text, std::clamp<Index>(pivot, 1, std::min(longest, std::ssize(text) - 1)),
                    config().target_length, special().bos);
  }

  SpanChooser regular_;
  std::vector<SpanChooser> extreme_;
};

/// Each span is replaced by one mask or deleted, and the target is the whole text.
class Bart : public SpanObjective {
 public:
  Bart(const ObjectiveConfig& config, ObjectiveTokens tokens)
      : SpanObjective(config, std::move(tokens), 2), spans_(usual_spans()) {}

  Sample corrupt(Passage passage, Random& random) const override {
    Tokens& text = passage.tokens;
    const std::vector<Range> spans = choose(spans_, text, random);
    Sample sample;
    auto rest = text.begin();
    for (const Range& span : spans) {
      sample.source.insert(sample.source.end(), rest, text.begin() + span.first);
      if (random.uniform() >= config().deleted_share) sample.source.push_back(special().mask);
      rest = text.begin() + span.end();
    }
    sample.source.insert(sample.source.end(), rest, text.end());
    if (sample.source.empty()) sample.source = {special().mask};
    tokenizer::set_target(sample, text, special());
    return sample;
  }

 private:
  SpanChooser spans_;
};

}  // namespace

std::unique_ptr<Objective> make_objective(const ObjectiveConfig& config, ObjectiveTokens tokens) {
  if (config.rebuilds_text() && config.target_length < config.source_length - 1)
    throw InputError(
        "model.data.seq_length_dec = {}, but the target is the whole text; set it to {}",
        config.target_length, config.source_length);
  switch (config.objective) {
    case ObjectiveName::t5: return std::make_unique<T5>(config, std::move(tokens));
    case ObjectiveName::prefix_lm: return std::make_unique<PrefixLm>(config, tokens.special.bos);
    case ObjectiveName::ul2: return std::make_unique<Ul2>(config, std::move(tokens));
    case ObjectiveName::bart: return std::make_unique<Bart>(config, std::move(tokens));
    case ObjectiveName::bert: throw std::logic_error("BERT has make_masked_words");
    case ObjectiveName::denoising: break;
  }
  return make_denoising(config, std::move(tokens.special));
}

}  // namespace proa::data
