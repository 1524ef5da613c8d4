#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/parallel_text.hpp"
#include "data/sample_stream.hpp"
#include "deck/config.hpp"

namespace proa {

class ExampleSet;

/// A corpus's part of validation or of a test, which copies the stream and takes `size` samples
/// from it. So they never change.
struct HeldOut {
  SampleStream stream;
  Index size = 0;
  /// Its name in metrics; empty for translation's only set.
  std::string label;
  /// What a decoder is given to answer.
  std::vector<std::string> sources;
  /// Of fine-tuning only.
  std::shared_ptr<const ExampleSet> examples;
  /// Of translation only: the targets' own text, their lines in its files, and their language.
  std::vector<std::string> references;
  std::vector<Index> lines;
  std::string language;
};

enum class Use { validation, test };

/// Shares the deck's limit on batches among corpora by weight. Each gets a sample, and none
/// repeats.
std::vector<HeldOut> hold_out(const Config& config, Use use,
                              const std::vector<WeightedCorpus>& blend, SampleStream::Order order);

/// Each path's name in metrics: as much of its end as tells it from the others.
std::map<std::string, std::string> label_paths(const std::vector<std::string>& paths);

/// The data of a run, in the one form that the training loop sees.
struct Task {
  SampleStream training;
  /// The training corpora's names in metrics; none for translation's only corpus.
  std::vector<std::string> labels;
  std::vector<HeldOut> validation;
  /// The slots of all its corpora; 0 in pre-training.
  Index epoch_size = 0;
  /// For the start-up summary.
  std::vector<std::string> description;
};

/// Throws if `length`, which `key` sets, is longer than a learned position table.
void require_positions(const ModelConfig& model, const StackConfig& stack, Index length,
                       std::string_view key);
void require_positions_for_training(const Config& config);

/// The text of a translation task, checked before there is a tokenizer.
struct TranslationText {
  std::vector<AlignedText> training, validation;
};

TranslationText open_translation_text(const Config& config);
Task translation_task(const Config& config, const TranslationText& text,
                      const Tokenizers& tokenizers);
/// `use` says which documents are held out.
Task pretraining_task(const Config& config, const Tokenizer& tokenizer, Use use = Use::validation);

Task fine_tuning_task(const Config& config, const Tokenizers& tokenizers);
std::vector<HeldOut> hold_out_examples(const Config& config, const Tokenizers& tokenizers, Use use);

/// Whichever the deck asks for. `text` is empty unless it translates.
Task open_task(const Config& config, const TranslationText& text, const Tokenizers& tokenizers);
/// For evaluating alone. Only pre-training then needs its training data.
std::vector<HeldOut> open_held_out(const Config& config, const Tokenizers& tokenizers, Use use);

}  // namespace proa
