#pragma once

#include "deck/config.hpp"
#include "tasks/finetune/glue_table.hpp"

namespace proa::tasks {

/// Phrases a task's examples as text-to-text prompts and targets.
class PromptFormat {
 public:
  /// `style` is NeMo's or T5's.
  PromptFormat(const deck::ExampleFiles& files, deck::PromptStyle style);

  std::string prompt(const Example& example) const;
  std::string target(const Example& example) const;
  /// Parses a model's output into a class or a score, if it is one. Spaces are ignored.
  std::optional<double> value_of(const std::string& text) const;

 private:
  /// Pairs of texts have none.
  std::optional<deck::GlueTask> task_;
  /// What comes before the text of a row of the user's own table.
  std::string prefix_;
  bool as_in_nemo_;
  /// The word for each class. It is empty if the labels are numbers.
  std::vector<std::string> class_words_;
};

}  // namespace proa::tasks
