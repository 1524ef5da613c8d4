#include "tasks/finetune/example_set.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "tokenizer/framing.hpp"

namespace proa::tasks {
namespace {

deck::PromptStyle style_of(const deck::Config& config, const tokenizer::Tokenizers& tokenizers) {
  if (config.fine_tuning.prompts != deck::PromptStyle::automatic) return config.fine_tuning.prompts;
  return tokenizers.source.special().own_framing ? deck::PromptStyle::t5 : deck::PromptStyle::nemo;
}

}  // namespace

data::PairFormat example_format(const deck::ExampleFiles& files, const deck::Config& config,
                                const tokenizer::Tokenizers& tokenizers) {
  data::PairFormat format =
      data::PairFormat{tokenizers, files.text.longest, {}, config.marks_sources()}.for_languages(
          config.translation.source_language(0), config.translation.target_language(0));
  format.max_target_tokens = files.longest_target - std::ssize(format.sample({}).labels);
  return format;
}

ExampleSet::ExampleSet(LoadedExamples loaded, const deck::ExampleFiles& files,
                       const deck::Config& config, const tokenizer::Tokenizers& tokenizers)
    : name_(std::move(loaded.path)),
      examples_(std::move(loaded.examples)),
      watched_(std::move(loaded.files)),
      incomplete_(loaded.incomplete),
      files_(files),
      encoder_only_(config.model.encoder_only),
      format_(example_format(files, config, tokenizers)),
      prompt_format_(files, style_of(config, tokenizers)) {
  if (!encoder_only_) format_.require_room_for_text(files.text.section);
  const Example& first = examples_.front();
  if (encoder_only_ && room_for_texts(first) < std::ssize(first.texts))
    throw InputError("model.seq_length = {} leaves no room for text; it must be at least 5",
                     files.text.longest);
}

std::uint64_t ExampleSet::fingerprint() const {
  return data::fingerprint_pairs(slots(), slots(),
                                 [this](Index number) { return tokenize(examples_[number]); });
}

data::SentencePair ExampleSet::tokenize(const Example& example) const {
  return {format_.tokenizers.source.encode_example(prompt_format_.prompt(example)),
          format_.tokenizers.target().encode_example(prompt_format_.target(example))};
}

Index ExampleSet::room_for_texts(const Example& example) const {
  const Tokens none;
  Sample bare;
  tokenizer::set_texts(bare, none, example.texts.size() > 1 ? &none : nullptr,
                       format_.tokenizers.source.special());
  return format_.longest - std::ssize(bare.source);
}

data::TextAccount ExampleSet::account() const {
  const std::vector<Index> numbers = data::sample_for_account(slots());
  data::TextAccount account{.unit = "example", .read = slots() + incomplete_};
  if (incomplete_ > 0) account.dropped[data::TextAccount::incomplete] = incomplete_;
  if (std::ssize(numbers) < slots()) account.sampled = std::ssize(numbers);
  const tokenizer::Tokenizers& tokenizers = format_.tokenizers;
  const tokenizer::TextLossMeter source_meter(tokenizers.source), target_meter(tokenizers.target());
  for (const Index number : numbers) {
    const Example& example = examples_[number];
    const auto is_blank = [](const std::string& text) { return trimmed(text).empty(); };
    account.blank += std::ranges::any_of(example.texts, is_blank) ? 1 : 0;
    if (encoder_only_) {
      const Index before = account.sources.tokens;
      for (const std::string& text : example.texts)
        account.sources += source_meter.measure(text, tokenizers.source.encode(text));
      account.count_cuts(account.sources.tokens - before > room_for_texts(example), false);
      continue;
    }
    const auto [source, target] = tokenize(example);
    account.count_cuts(std::ssize(source) > format_.max_source_tokens(),
                       std::ssize(target) > format_.max_target_tokens);
    account.sources += source_meter.measure(prompt_format_.prompt(example), source);
    account.targets += target_meter.measure(prompt_format_.target(example), target);
  }
  return account;
}

Sample ExampleSet::as_pair_of_texts(const Example& example) const {
  Sample made =
      tokenizer::classifier_input(format_.tokenizers.source, example.texts, format_.longest);
  made.sequence_label = example.label;
  return made;
}

Sample ExampleSet::sample(Index number, std::uint64_t /*noise*/) const {
  if (encoder_only_) return as_pair_of_texts(examples_[number]);
  return format_.sample(tokenize(examples_[number]));
}

}  // namespace proa::tasks
