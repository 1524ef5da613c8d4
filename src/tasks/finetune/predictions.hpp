// Scores a fine-tuned model's predictions, and writes them to files.
#pragma once

#include "tasks/held_out.hpp"

namespace proa::tasks {

/// Whether the outputs are read as classes or numbers.
bool reads_values(const deck::ExampleFiles& files);

/// The names of a set's metrics, without "val_". The first, "score", is the mean of the task's main
/// metrics.
std::vector<std::string> metric_names(const deck::ExampleFiles& files, bool writes_text);

/// Parses the decoder's outputs, if any, into `result.predictions`, and then fills `result.scores`.
void score_predictions(const HeldOut& set, SetResult& result);

/// Writes the predictions as JSON Lines if the deck asks for that. `use` is "validation" or "test".
void write_predictions(const HeldOut& set, const SetResult& result, std::string_view use);

/// Writes the predictions to `folder` in GLUE's submission format. Returns the file's path.
std::string write_label_predictions(const HeldOut& set, const SetResult& result,
                                    const std::string& folder);

}  // namespace proa::tasks
