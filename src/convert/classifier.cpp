#include "convert/classifier.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/words.hpp"

namespace proa::convert {
namespace {

bool is_classifier_weight(const Weights::value_type& entry) {
  return entry.first.starts_with("head/classifier/");
}

std::string comparable_label(const std::string& label) {
  return replaced(replaced(lower_case(label), " ", "_"), "-", "_");
}

/// For each of the task's classes, the model's output of that name. It is empty unless all are
/// found.
std::vector<Index> find_outputs(const deck::GlueTask& task, const std::vector<std::string>& names) {
  for (const std::vector<std::string>& classes : {task.labels, task.class_words}) {
    std::vector<Index> outputs;
    for (const std::string& label : classes)
      if (const auto found = std::ranges::find(names, comparable_label(label), comparable_label);
          found != names.end())
        outputs.push_back(found - names.begin());
    if (outputs.size() == names.size() && classes.size() == names.size()) return outputs;
  }
  return {};
}

Weight with_rows_in_order(Weight weight, const std::vector<Index>& order) {
  weight.read = [read = weight.read, order] {
    const std::vector<float> values = read();
    const Index width = std::ssize(values) / std::ssize(order);
    std::vector<float> ordered;
    for (const Index row : order)
      ordered.insert(ordered.end(), values.begin() + row * width,
                     values.begin() + (row + 1) * width);
    return ordered;
  };
  return weight;
}

}  // namespace

void fit_classifier(deck::Config& run, PretrainedModel& model) {
  const std::optional<deck::GlueTask> now = run.fine_tuning.main_files().label_task();
  if (!run.fine_tunes() || !now) return;
  const std::optional<deck::GlueTask> before = model.config.fine_tuning.train.label_task();
  const std::vector<std::string> names = model.config.model.label_names;
  run.model.label_names.clear();
  if (before && (before->title != now->title || before->labels != now->labels)) {
    std::erase_if(model.weights, is_classifier_weight);
    return;
  }
  if (now->labels.empty() || names.size() != now->labels.size()) return;

  const std::vector<Index> order = find_outputs(*now, names);
  if (order.empty() && !names.front().starts_with("LABEL_"))
    note(
        "Warning: the model's classes are {}, and the task's are {}. They are matched by their "
        "order.",
        join(names), join(now->labels));
  for (const Index output : order) run.model.label_names.push_back(names[output]);
  for (auto& entry : model.weights)
    if (!order.empty() && is_classifier_weight(entry))
      entry.second = with_rows_in_order(entry.second, order);
}

}  // namespace proa::convert
