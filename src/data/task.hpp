#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/parallel_text.hpp"
#include "data/sample_stream.hpp"
#include "deck/config.hpp"

namespace proa {

/// The data of a run, in the one form that the training loop sees.
struct Task {
  SampleStream training;
  /// Validation copies this stream and takes `validation_size` samples, so they never change.
  std::optional<SampleStream> validation;
  Index validation_size = 0;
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
