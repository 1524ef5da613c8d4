#include "tasks/finetune/glue_table.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "tasks/finetune/label_table.hpp"

namespace proa::tasks {
namespace {

using Fields = std::vector<std::string>;

void drop_empty_ending(Fields& fields, std::size_t least) {
  while (fields.size() > least && trimmed(fields.back()).empty()) fields.pop_back();
}

class Columns {
 public:
  Columns(Fields header, const deck::GlueTask& task, const std::string& path)
      : header_(std::move(header)), task_(task) {
    drop_empty_ending(header_, 0);
    for (std::string& name : header_) name = lower_case(trimmed(name));
    Fields needed = task.text_columns;
    if (task.name == "xnli") needed.emplace_back("language");
    for (const std::string& name : needed)
      if (!find(name))
        throw InputError(
            "{} has no column '{}' in its header, so it is not a file of {}; see task_name", path,
            name, task.title);
    label_ = find(task.label_column);
    // MNLI's rows have a varying number of annotators' labels, so the gold label is the last field.
    label_is_last_ = task.title == "MNLI" && label_ == header_.size() - 1;
  }

  /// Describes what is wrong with a row's number of fields, or returns an empty string.
  std::string misfit(Fields& fields) const {
    drop_empty_ending(fields, label_is_last_ ? 0 : header_.size());
    const bool fits = label_is_last_
                          ? fields.size() > find(task_.text_columns.back()).value() + 1 &&
                                fields.size() > find(task_.text_columns.front()).value() + 1
                          : fields.size() == header_.size();
    return fits ? ""
                : fmt::format("has {} in place of {}", counted(std::ssize(fields), "field"),
                              header_.size());
  }

  /// Throws if the label is invalid.
  Example example(const Fields& fields, std::int64_t number) const {
    Example made{.index = number};
    for (const std::string& name : task_.text_columns)
      made.texts.push_back(fields[find(name).value()]);
    if (const auto column = find("language"); column && *column < fields.size())
      made.language = fields[*column];
    if (label_)
      made.label =
          parse_label(std::string(trimmed(label_is_last_ ? fields.back() : fields[*label_])));
    if (const auto column = find("index"); column && *column < fields.size())
      if (const auto given = to_number(fields[*column]); given && *given >= 0 && *given < 1e15)
        made.index = static_cast<std::int64_t>(*given);
    return made;
  }

 private:
  std::optional<std::size_t> find(const std::string& name) const {
    const auto found = std::ranges::find(header_, lower_case(name));
    return found == header_.end() ? std::nullopt
                                  : std::optional<std::size_t>(found - header_.begin());
  }

  double parse_label(const std::string& label) const {
    if (task_.labels.empty()) {
      const auto score = to_number(label);
      if (!score || *score < 0 || *score > 5)
        throw InputError(
            "has the score {:?}, which is not a number from 0 to 5 with a decimal point",
            label.substr(0, 40));
      return *score;
    }
    const auto found = std::ranges::find(task_.labels, canonical_label(label));
    if (found == task_.labels.end())
      throw InputError("has the label {:?}, which is not one of {}", label.substr(0, 40),
                       join(task_.labels));
    return static_cast<double>(found - task_.labels.begin());
  }

  Fields header_;
  const deck::GlueTask& task_;
  std::optional<std::size_t> label_;
  bool label_is_last_ = false;
};

}  // namespace

std::vector<Example> read_glue_table(const std::string& path, const deck::GlueTask& task,
                                     io::Quotes quotes, std::string_view quotes_key) {
  std::vector<io::TableRow> rows = io::read_tab_separated(path, quotes, quotes_key);
  const bool headed =
      task.name != "cola" || std::ranges::count(rows.front().fields, "sentence") > 0;
  const Columns columns(
      headed ? rows.front().fields : Fields{"source", "label", "mark", "sentence"}, task, path);
  std::vector<Example> examples;
  Fields faults, skipped;
  for (auto row = rows.begin() + (headed ? 1 : 0); row != rows.end(); ++row) {
    std::string fault = columns.misfit(row->fields);
    const bool forgiven =
        !fault.empty() && task.name == "qqp" && row->fields.size() < rows.front().fields.size();
    try {
      if (fault.empty()) examples.push_back(columns.example(row->fields, std::ssize(examples)));
    } catch (const InputError& error) {
      fault = error.what();
    }
    if (!fault.empty())
      (forgiven ? skipped : faults).push_back(fmt::format("line {} {}", row->line, fault));
  }
  if (!faults.empty())
    throw InputError("{} has {}: {}", path, counted(std::ssize(faults), "bad row"),
                     join_first(faults, 5, "; "));
  if (examples.empty()) throw InputError("{} has no examples", path);
  if (!skipped.empty())
    note("Warning: {} of {} skipped: {}", counted(std::ssize(skipped), "short row"), path,
         join_first(skipped, 5, "; "));
  return examples;
}

}  // namespace proa::tasks
