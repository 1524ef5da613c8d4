#pragma once

#include <string>
#include <vector>

#include "data/parallel_text.hpp"
#include "data/sample_stream.hpp"
#include "deck/config.hpp"

namespace proa {

/// A corpus's part of validation, which copies the stream and takes `size` samples from it. So they
/// never change.
struct HeldOut {
  SampleStream stream;
  Index size = 0;
  /// Its name in metrics; empty for translation.
  std::string label;
};

/// Shares `trainer.limit_val_batches` among corpora by weight. Each gets a sample, and none
/// repeats.
std::vector<HeldOut> hold_out(const Config& config, const std::vector<WeightedCorpus>& blend,
                              SampleStream::Order order);

/// The data of a run, in the one form that the training loop sees.
struct Task {
  SampleStream training;
  /// Of pre-training only: the training corpora's names in metrics.
  std::vector<std::string> labels;
  std::vector<HeldOut> validation;
  /// Of translation only: the samples in an epoch, and the validation text.
  Index epoch_size = 0;
  SentencePairs validation_text;
  /// For the start-up summary.
  std::vector<std::string> description;
};

/// The text of a translation task, read before there is a tokenizer.
struct TranslationText {
  SentencePairs training, validation;
};

/// Throws if a training sample can be longer than a learned position table.
void require_positions_for_training(const Config& config);

TranslationText read_translation_text(const Config& config);
Task translation_task(const Config& config, TranslationText text, const Tokenizer& tokenizer);
Task pretraining_task(const Config& config, const Tokenizer& tokenizer);

}  // namespace proa
