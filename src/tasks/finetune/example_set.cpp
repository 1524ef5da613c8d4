#include "tasks/finetune/example_set.hpp"

#include "tokenizer/framing.hpp"

namespace proa::tasks {
namespace {

deck::PromptStyle style_of(const deck::Config& config, const tokenizer::Tokenizers& tokenizers) {
  if (config.fine_tuning.prompts != deck::PromptStyle::automatic) return config.fine_tuning.prompts;
  return tokenizers.source.special().own_framing ? deck::PromptStyle::t5 : deck::PromptStyle::nemo;
}

}  // namespace

ExampleSet::ExampleSet(LoadedExamples loaded, const deck::ExampleFiles& files,
                       const deck::Config& config, const tokenizer::Tokenizers& tokenizers)
    : name_(std::move(loaded.path)),
      examples_(std::move(loaded.examples)),
      watched_(std::move(loaded.files)),
      files_(files),
      encoder_only_(config.model.encoder_only),
      format_{tokenizers, files.text.longest, {}, config.marks_sources()},
      prompt_format_(files, style_of(config, tokenizers)) {}

std::uint64_t ExampleSet::fingerprint() const {
  return data::fingerprint_pairs(slots(), slots(),
                                 [this](Index number) { return tokenize(examples_[number]); });
}

data::SentencePair ExampleSet::tokenize(const Example& example) const {
  return {format_.tokenizers.source.encode_with_special_tokens(prompt_format_.prompt(example)),
          format_.tokenizers.target().encode_with_special_tokens(prompt_format_.target(example))};
}

Index ExampleSet::max_target_tokens() const {
  Sample bare;
  tokenizer::set_target(bare, {}, format_.tokenizers.target().special());
  return files_.longest_target - std::ssize(bare.labels);
}

Index ExampleSet::drop_overlong() {
  return static_cast<Index>(std::erase_if(examples_, [&](const Example& example) {
    const auto [source, target] = tokenize(example);
    return std::ssize(source) > format_.max_source_tokens() ||
           std::ssize(target) > max_target_tokens();
  }));
}

Sample ExampleSet::as_pair_of_texts(const Example& example) const {
  const tokenizer::Tokenizer& tokenizer = format_.tokenizers.source;
  const bool two = example.texts.size() > 1;
  Tokens first = tokenizer.encode(example.texts.front());
  Tokens second = two ? tokenizer.encode(example.texts.back()) : Tokens();
  while (std::ssize(first) + std::ssize(second) > format_.longest - (two ? 3 : 2))
    (first.size() > second.size() ? first : second).pop_back();
  Sample made{.sequence_label = example.label};
  tokenizer::set_texts(made, first, two ? &second : nullptr, tokenizer.special());
  return made;
}

Sample ExampleSet::sample(Index number, std::uint64_t /*noise*/) const {
  if (encoder_only_) return as_pair_of_texts(examples_[number]);
  auto [source, target] = tokenize(examples_[number]);
  Sample made{format_.source(std::move(source))};
  target.resize(std::min(std::ssize(target), max_target_tokens()));
  tokenizer::set_target(made, target, format_.tokenizers.target().special());
  return made;
}

}  // namespace proa::tasks
