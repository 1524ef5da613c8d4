// What a fine-tuned model answers: its scores, and the files that hold its predictions.
#pragma once

#include "tasks/held_out.hpp"

namespace proa::tasks {

/// The names of a set's scores, without "val_". The first, "score", is the mean of the task's own.
std::vector<std::string> metric_names(const deck::ExampleFiles& files, bool writes_text);

/// Fills in `predictions` from the outputs of a decoder, if there are any, and then `scores`.
void score_answers(const HeldOut& set, SetResult& result);

/// As JSON Lines, where the deck asks for them. `use` is "validation" or "test".
void write_predictions(const HeldOut& set, const SetResult& result, std::string_view use);

/// As GLUE's server takes them, in `folder`. Returns the file's path.
std::string write_submission(const HeldOut& set, const SetResult& result,
                             const std::string& folder);

}  // namespace proa::tasks
