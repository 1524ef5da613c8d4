#include "tasks/finetune/label_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "io/records/misreadings.hpp"

namespace proa::tasks {
namespace {

constexpr std::size_t most_classes_found = 1000;

io::RecordQuery query_of(const deck::ExampleFiles& files) {
  const std::string& section = files.text.section;
  if (files.own.text_fields.empty() || files.own.text_fields.size() > 2)
    throw InputError("{}.text_fields must name one column, or two for a pair of sentences",
                     section);
  io::RecordQuery query{.fields = files.own.text_fields,
                        .dialect = files.text.dialect,
                        .field_setting = section + ".text_fields and label_field",
                        .section = section,
                        .accepts_numbers = true,
                        .last_field_is_optional = section.ends_with("test_ds")};
  query.fields.push_back(files.own.label_field);
  return query;
}

/// It is empty if the record has no label.
std::string label_of(const io::Record& record) {
  return canonical_label(join(record.fields.back(), ", "));
}

bool is_whole_number(const std::string& label) {
  const std::optional<double> value = to_number(label);
  return value && *value == std::floor(*value);
}

/// Chooses between scores and classes, and puts the classes in order.
void settle_classes(const std::set<std::string>& labels, deck::ExampleFiles& files) {
  deck::LabelColumns& own = files.own;
  const std::string& section = files.text.section;
  const auto is_number = [](const std::string& label) { return to_number(label).has_value(); };
  const bool are_numbers = std::ranges::all_of(labels, is_number);
  const bool are_whole = std::ranges::all_of(labels, is_whole_number);
  if (own.regression.value_or(are_numbers && !are_whole)) {
    own.regression = true;
    return;
  }
  // Scores with decimal commas, or with one slip among them, must not turn into classes.
  const auto is_fraction = [&](const std::string& label) {
    return is_number(replaced(label, ",", ".")) && !is_whole_number(label);
  };
  if (!own.regression && std::ranges::any_of(labels, is_fraction))
    throw InputError(
        "{0}.label_field: the labels look like scores, but {1:?} is not a number with a decimal "
        "point; correct it, or set {0}.regression=false if they are classes",
        section, std::ranges::find_if_not(labels, is_number)->substr(0, 40));
  if (labels.size() < 2 || labels.size() > most_classes_found)
    throw InputError(
        "{0}.label_field = {1} has {2}, and a classifier takes from 2 to {3}. Check the column, "
        "list the classes in {0}.labels, or set regression=true for scores",
        section, own.label_field, counted(std::ssize(labels), "different value"),
        with_commas(most_classes_found));
  own.regression = false;
  own.classes.assign(labels.begin(), labels.end());
  if (are_numbers)
    std::ranges::sort(own.classes, {}, [](const std::string& label) { return to_number(label); });
}

}  // namespace

std::string canonical_label(std::string_view label) {
  label = trimmed(label);
  constexpr double largest_exact = 1e15;
  if (const auto value = to_number(label); value && std::abs(*value) < largest_exact)
    return fmt::format("{}", *value + 0.0);  // the sum turns -0 into 0
  const std::string lower = lower_case(label);
  return lower == "true" || lower == "false" ? lower : std::string(label);
}

void find_labels(deck::Config& config) {
  deck::ExampleFiles& files = config.fine_tuning.train;
  if (!config.fine_tunes() || !files.is_own_table()) return;
  deck::LabelColumns& own = files.own;
  const std::string& section = files.text.section;
  if (!own.classes.empty()) {
    std::set<std::string> different;
    for (const std::string& label : own.classes) different.insert(canonical_label(label));
    if (own.regression.value_or(false) ||
        different.size() < std::max<std::size_t>(own.classes.size(), 2))
      throw InputError(
          "{}.labels must list two or more different classes, and does not go with regression=true",
          section);
    own.regression = false;
  } else if (!own.regression.value_or(false)) {
    std::set<std::string> labels;
    for (const std::string& path : files.text.files)
      for (const io::Record& record : io::read_records(path, query_of(files)))
        labels.insert(label_of(record));
    labels.erase("");  // such rows are refused when the examples are read
    settle_classes(labels, files);
  }
  config.settle_labels();
}

std::vector<Example> read_label_table(const std::string& path, const deck::ExampleFiles& files) {
  const io::RecordQuery query = query_of(files);
  io::warn_of_misreading(path, query, "");
  const std::vector<io::Record> records = io::read_records(path, query);
  if (records.empty()) throw InputError("{} has no examples", path);
  const std::vector<std::string>& classes = files.own.classes;
  std::map<std::string, double> class_numbers;
  for (std::size_t i = 0; i < classes.size(); ++i)
    class_numbers[canonical_label(classes[i])] = static_cast<double>(i);
  // A table may give a class by its number, where the model knows it by name.
  const auto is_name = [](const std::string& label) { return !to_number(label); };
  if (std::ranges::all_of(classes, is_name))
    for (std::size_t i = 0; i < classes.size(); ++i)
      class_numbers[std::to_string(i)] = static_cast<double>(i);
  const bool has_labels =
      !query.last_field_is_optional || std::ranges::any_of(records, [](const io::Record& record) {
        return !label_of(record).empty();
      });

  std::vector<Example> examples;
  std::vector<std::string> faults;
  for (const io::Record& record : records) {
    Example& example = examples.emplace_back(Example{.index = std::ssize(examples)});
    for (std::size_t text = 0; text < files.own.text_fields.size(); ++text)
      example.texts.push_back(join(record.fields[text], " "));
    if (!has_labels) continue;
    const std::string label = label_of(record);
    if (classes.empty()) example.label = to_number(label);
    if (class_numbers.contains(label)) example.label = class_numbers.at(label);
    if (record.fields.back().size() > 1)
      faults.push_back(fmt::format("line {} has several labels", record.line));
    else if (!example.label)
      faults.push_back(fmt::format("line {} has the label {:?}", record.line, label.substr(0, 40)));
  }
  if (!faults.empty())
    throw InputError(
        "{} has {}: {}. Each needs {}", path, counted(std::ssize(faults), "bad row"),
        join_first(faults, 5, "; "),
        classes.empty() ? "a number with a decimal point" : "one of " + join_first(classes, 20));
  return examples;
}

}  // namespace proa::tasks
