// The lines with which `train`, `plan` and `inspect` describe a model and a run.
#pragma once

#include <string>
#include <vector>

#include "deck/deck.hpp"
#include "model/model.hpp"
#include "tasks/task.hpp"

namespace proa::train {

/// A label and its text, aligned with the other rows.
std::string summary_row(std::string_view label, std::string_view text);

std::vector<std::string> describe_model(const model::Model& model);
std::vector<std::string> describe_layout(const deck::Config& config, Index ranks);
std::vector<std::string> describe_data(const tasks::TaskData& data);
/// Such as "blocks 0-5, encoder/embedding to encoder/layers/2/self_attention".
/// One row for each of the stage's chunks.
std::vector<std::string> describe_stage(const model::Model& model, Index stage,
                                        const std::vector<Range>& chunks);

/// Prints the notes on surprising NeMo behaviour, and lists the keys that have no effect.
void note_deck_remarks(const deck::Deck& deck);

}  // namespace proa::train
