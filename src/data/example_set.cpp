#include "data/example_set.hpp"

namespace proa {
namespace {

PromptStyle style_of(const Config& config, const Tokenizers& tokenizers) {
  if (config.fine_tuning.prompts != PromptStyle::automatic) return config.fine_tuning.prompts;
  return tokenizers.source.special().framing == Framing::nemo ? PromptStyle::nemo : PromptStyle::t5;
}

}  // namespace

ExampleSet::ExampleSet(std::string name, std::vector<Example> examples, const ExampleFiles& files,
                       const Config& config, const Tokenizers& tokenizers)
    : name_(std::move(name)),
      examples_(std::move(examples)),
      files_(files),
      encoder_only_(config.model.encoder_only),
      format_{tokenizers, files.text.longest, {}, config.marks_sources()},
      wording_(files, style_of(config, tokenizers)) {}

std::uint64_t ExampleSet::fingerprint() const {
  return fingerprint_pairs(slots(), slots(),
                           [this](Index number) { return tokenize(examples_[number]); });
}

SentencePair ExampleSet::tokenize(const Example& example) const {
  return {format_.tokenizers.source.encode_with_marks(wording_.prompt(example)),
          format_.tokenizers.target().encode_with_marks(wording_.target(example))};
}

Index ExampleSet::target_room() const {
  Sample bare;
  bare.set_target({}, format_.tokenizers.target().special());
  return files_.longest_target - std::ssize(bare.labels);
}

Index ExampleSet::drop_overlong() {
  return static_cast<Index>(std::erase_if(examples_, [&](const Example& example) {
    const auto [source, target] = tokenize(example);
    return std::ssize(source) > format_.source_room() || std::ssize(target) > target_room();
  }));
}

Sample ExampleSet::as_pair_of_texts(const Example& example) const {
  const Tokenizer& tokenizer = format_.tokenizers.source;
  const bool two = example.texts.size() > 1;
  Tokens first = tokenizer.encode(example.texts.front()),
         second = two ? tokenizer.encode(example.texts.back()) : Tokens();
  while (std::ssize(first) + std::ssize(second) > format_.longest - (two ? 3 : 2))
    (first.size() > second.size() ? first : second).pop_back();
  Sample made{.answer = example.answer};
  made.set_texts(first, two ? &second : nullptr, tokenizer.special());
  return made;
}

Sample ExampleSet::sample(Index number, std::uint64_t /*noise*/) const {
  if (encoder_only_) return as_pair_of_texts(examples_[number]);
  auto [source, target] = tokenize(examples_[number]);
  Sample made{format_.source(std::move(source))};
  target.resize(std::min(std::ssize(target), target_room()));
  made.set_target(target, format_.tokenizers.target().special());
  return made;
}

}  // namespace proa
