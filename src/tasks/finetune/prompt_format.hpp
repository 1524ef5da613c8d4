#pragma once

#include "deck/config.hpp"
#include "tasks/finetune/glue_table.hpp"

namespace proa::tasks {

/// How a task is put as text to text.
class PromptFormat {
 public:
  /// `style` is NeMo's or T5's.
  PromptFormat(const deck::ExampleFiles& files, deck::PromptStyle style);

  std::string prompt(const Example& example) const;
  std::string target(const Example& example) const;
  /// The class or score that a text names, if any. Spaces do not count.
  std::optional<double> value_of(const std::string& text) const;

 private:
  /// Null for aligned text.
  const deck::GlueTask* task_;
  bool as_in_nemo_;
  /// None if answers are numbers.
  std::vector<std::string> class_words_;
};

}  // namespace proa::tasks
