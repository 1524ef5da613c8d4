#pragma once

#include <memory>

#include "convert/pretrained.hpp"
#include "deck/deck.hpp"

namespace proa::train {

/// A deck, with the model that it starts from.
struct RunDeck : deck::Deck {
  /// Null if the deck names no pretrained model, or if the run has begun and no longer needs it.
  std::shared_ptr<const convert::PretrainedModel> pretrained;
  /// Null unless the loss compares the model with a teacher.
  std::shared_ptr<const convert::PretrainedModel> teacher;

  /// The model whose tokenizers a new run takes, if there is one.
  const convert::PretrainedModel* tokenizer_source() const {
    return pretrained ? pretrained.get() : teacher.get();
  }
};

/// `to_compare` is like `afresh`, but it leaves the pretrained model unfitted to the deck's task.
enum class Reading { to_continue, afresh, to_compare };

/// Like `read_deck`, but it opens the pretrained model and takes on its settings. It also
/// finds the classes in a table of labels, since they decide the model's shape.
RunDeck read_run_deck(const std::string& path, const std::vector<std::string>& overrides,
                      Index ranks, Reading reading);

}  // namespace proa::train
