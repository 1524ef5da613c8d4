#pragma once

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"
#include "data/text_account.hpp"
#include "tasks/finetune/prompt_format.hpp"

namespace proa::tasks {

/// The examples of one file, or of one pair of files.
struct LoadedExamples {
  std::string path;
  /// Its name in metrics.
  std::string name;
  std::vector<Example> examples;
  io::WatchedFiles files;
  /// The units of a TMX file that were left out, since they lack a language.
  Index incomplete = 0;
};

/// How the examples of these files become samples, for a model with a decoder.
data::PairFormat example_format(const deck::ExampleFiles& files, const deck::Config& config,
                                const tokenizer::Tokenizers& tokenizers);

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

  /// Counts the cuts and the unknown tokens, in a sample if the set is large.
  data::TextAccount account() const;

  const Example& example(Index number) const { return examples_[number]; }
  const deck::ExampleFiles& settings() const { return files_; }
  const PromptFormat& prompt_format() const { return prompt_format_; }
  bool labelled() const { return files_.has_pairs() || examples_.front().label.has_value(); }

 private:
  Sample as_pair_of_texts(const Example& example) const;
  data::SentencePair tokenize(const Example& example) const;
  /// The tokens that an encoder alone has for the texts of an example.
  Index room_for_texts(const Example& example) const;

  std::string name_;
  std::vector<Example> examples_;
  io::WatchedFiles watched_;
  Index incomplete_;
  deck::ExampleFiles files_;
  bool encoder_only_;
  data::PairFormat format_;
  PromptFormat prompt_format_;
};

}  // namespace proa::tasks
