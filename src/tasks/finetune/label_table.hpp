// Reads the user's own table of texts and labels.
#pragma once

#include "deck/config.hpp"
#include "tasks/finetune/glue_table.hpp"

namespace proa::tasks {

/// The one spelling of a label. Tools write the class 1 as 1.0, and spreadsheets write TRUE.
std::string canonical_label(std::string_view label);

/// If the deck has a table of labels and does not list its classes, this finds them in the training
/// files, or finds that they are scores. Classes are sorted, by value if all are numbers.
void find_labels(deck::Config& config);

/// A test file may lack the labels. Bad rows throw an error with their count and line numbers.
std::vector<Example> read_label_table(const std::string& path, const deck::ExampleFiles& files);

}  // namespace proa::tasks
