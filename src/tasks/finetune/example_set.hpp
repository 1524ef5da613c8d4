#pragma once

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"
#include "tasks/finetune/prompt_format.hpp"

namespace proa::tasks {

/// The examples of one file, or of one pair of files.
struct LoadedExamples {
  std::string path;
  /// Its name in metrics.
  std::string name;
  std::vector<Example> examples;
  io::WatchedFiles files;
};

/// A fine-tuning task's examples, held as text and tokenized as they are drawn.
class ExampleSet : public data::Corpus {
 public:
  ExampleSet(LoadedExamples loaded, const deck::ExampleFiles& files, const deck::Config& config,
             const tokenizer::Tokenizers& tokenizers);

  std::string name() const override { return name_; }
  std::uint64_t fingerprint() const override;
  io::WatchedFiles files() const override { return watched_; }
  Index slots() const override { return std::ssize(examples_); }
  Index rough_size(Index number) const override {
    return std::ssize(prompt_format_.prompt(examples_[number]));
  }
  Sample sample(Index number, std::uint64_t noise) const override;

  /// Drops the examples that would have to be truncated, and returns their number.
  Index drop_overlong();

  const Example& example(Index number) const { return examples_[number]; }
  const deck::ExampleFiles& settings() const { return files_; }
  const PromptFormat& prompt_format() const { return prompt_format_; }
  bool labelled() const { return files_.task.empty() || examples_.front().label.has_value(); }

 private:
  Sample as_pair_of_texts(const Example& example) const;
  data::SentencePair tokenize(const Example& example) const;
  /// The longest target that fits, not counting its special tokens.
  Index max_target_tokens() const;

  std::string name_;
  std::vector<Example> examples_;
  io::WatchedFiles watched_;
  deck::ExampleFiles files_;
  bool encoder_only_;
  data::PairFormat format_;
  PromptFormat prompt_format_;
};

}  // namespace proa::tasks
