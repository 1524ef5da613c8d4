#pragma once

#include "data/corpus.hpp"
#include "data/pair_format.hpp"
#include "data/wording.hpp"

namespace proa {

/// A fine-tuning task's examples, held as text and tokenized as they are drawn.
class ExampleSet : public Corpus {
 public:
  ExampleSet(std::string name, std::vector<Example> examples, const ExampleFiles& files,
             const Config& config, const Tokenizers& tokenizers);

  std::string name() const override { return name_; }
  std::uint64_t fingerprint() const override;
  Index slots() const override { return std::ssize(examples_); }
  Index rough_size(Index number) const override {
    return std::ssize(wording_.prompt(examples_[number]));
  }
  Sample sample(Index number, std::uint64_t noise) const override;

  /// Returns how many it dropped, of those that would have to be cut.
  Index drop_overlong();

  const Example& example(Index number) const { return examples_[number]; }
  const ExampleFiles& files() const { return files_; }
  const Wording& wording() const { return wording_; }
  bool labelled() const { return files_.task.empty() || examples_.front().answer.has_value(); }

 private:
  Sample as_pair_of_texts(const Example& example) const;
  SentencePair tokenize(const Example& example) const;
  Index target_room() const;

  std::string name_;
  std::vector<Example> examples_;
  ExampleFiles files_;
  bool encoder_only_;
  PairFormat format_;
  Wording wording_;
};

}  // namespace proa
