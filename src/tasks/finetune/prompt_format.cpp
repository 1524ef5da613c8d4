#include "tasks/finetune/prompt_format.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/words.hpp"
#include "tasks/finetune/label_table.hpp"

namespace proa::tasks {
namespace {

using Words = std::vector<std::string>;

Words class_words_of(const deck::GlueTask& task, bool as_in_nemo) {
  if (as_in_nemo && task.name == "cola") return {"not acceptable", "acceptable"};
  if (as_in_nemo && task.name == "mrpc") return {"not equivalent", "equivalent"};
  return task.class_words.empty() ? task.labels : task.class_words;
}

}  // namespace

PromptFormat::PromptFormat(const deck::ExampleFiles& files, deck::PromptStyle style)
    : task_(files.label_task()), as_in_nemo_(style == deck::PromptStyle::nemo) {
  if (files.is_own_table() && !files.text.prefixes.empty()) prefix_ = files.text.prefixes.front();
  if (task_)
    class_words_ = class_words_of(*task_, as_in_nemo_);
  else if (files.metric.labels_are_words)
    class_words_ = files.metric.class_words;
}

std::string PromptFormat::prompt(const Example& example) const {
  const Words& texts = example.texts;
  if (!task_) return texts.front();
  const Words& columns = task_->text_columns;
  if (task_->name.empty())
    return prefix_ + (texts.size() == 1 ? texts[0]
                                        : fmt::format("{}: {} {}: {}", columns[0], texts[0],
                                                      columns[1], texts[1]));
  // NeMo swaps the premise and the hypothesis, and the models that it fine-tuned expect that.
  if (task_->labels.size() == 3)
    return fmt::format("mnli hypothesis: {} premise: {}", texts[as_in_nemo_ ? 0 : 1],
                       texts[as_in_nemo_ ? 1 : 0]);
  const Words names = task_->name == "mrpc" ? Words{"sentence1", "sentence2"} : columns;
  std::string text = replaced(task_->name, "-", "");
  for (std::size_t i = 0; i < texts.size(); ++i) text += fmt::format(" {}: {}", names[i], texts[i]);
  return text;
}

std::string PromptFormat::target(const Example& example) const {
  if (!example.label) return example.outputs.empty() ? "" : example.outputs.front();
  const double label = *example.label;
  if (!class_words_.empty()) return class_words_[static_cast<std::size_t>(label)];
  if (task_ && task_->name.empty()) return fmt::format("{:.4g}", label);
  return fmt::format("{:.1f}", as_in_nemo_ ? label : std::nearbyint(label * 5) / 5);
}

std::optional<double> PromptFormat::value_of(const std::string& text) const {
  const std::string bare = replaced(text, " ", "");
  if (class_words_.empty()) return to_number(bare);
  for (std::size_t i = 0; i < class_words_.size(); ++i)
    if (canonical_label(replaced(class_words_[i], " ", "")) == canonical_label(bare))
      return static_cast<double>(i);
  return std::nullopt;
}

}  // namespace proa::tasks
