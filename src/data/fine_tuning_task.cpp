#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/example_set.hpp"
#include "data/task.hpp"
#include "kernels/hash.hpp"

namespace proa {
namespace {

namespace fs = std::filesystem;
using Order = SampleStream::Order;

struct NamedExamples {
  std::string path, label;
  std::vector<Example> examples;
};

/// A folder stands for GLUE's own files in it. `stem` is train, dev or test.
std::vector<std::string> table_paths(const ExampleFiles& files, const std::string& stem) {
  std::vector<std::string> paths;
  for (const fs::path path : files.tables) {
    std::error_code unreadable;
    if (!fs::is_directory(path, unreadable)) {
      paths.push_back(path);
    } else if (stem == "train" || !files.task.starts_with("mnli")) {
      paths.push_back(path / (stem + ".tsv"));
    } else {
      if (files.task == "mnli") paths.push_back(path / (stem + "_matched.tsv"));
      paths.push_back(path / (stem + "_mismatched.tsv"));
    }
  }
  return paths;
}

std::vector<NamedExamples> read_examples(const ExampleFiles& files, const std::string& stem) {
  std::vector<NamedExamples> sets;
  if (const GlueTask* task = find_glue_task(files.task)) {
    if (files.tables.empty())
      throw InputError("{}.file_path is not set; name the task's .tsv or its folder",
                       files.text.section);
    try {
      for (const std::string& path : table_paths(files, stem))
        sets.push_back({path, "", read_glue_table(path, *task)});
    } catch (const InputError& error) {
      throw InputError("{}.file_path: {}", files.text.section, error.what());
    }
    return sets;
  }
  for (const AlignedText& text : open_aligned(files.text)) {
    NamedExamples& set = sets.emplace_back(NamedExamples{text.source->count().name});
    for (Index line = 0; line < text.pairs; ++line)
      set.examples.push_back(
          {.texts = {text.source->line(line)}, .output = text.target->line(line), .index = line});
  }
  return sets;
}

void label_sets(const ExampleFiles& files, std::vector<NamedExamples>& sets) {
  if (!files.names.empty() && files.names.size() != sets.size())
    throw InputError("{}.names lists {}, for {}", files.text.section, files.names.size(),
                     counted(std::ssize(sets), "file"));
  std::vector<std::string> names = files.names;
  for (std::size_t i = names.size(); i < sets.size(); ++i)
    names.push_back(fs::path(sets[i].path).replace_extension());
  const auto labels = label_paths(names);
  if (labels.size() < sets.size())
    throw InputError("{} has two files of one name; tell them apart with {}.names",
                     files.text.section, files.text.section);
  for (std::size_t i = 0; sets.size() > 1 && i < sets.size(); ++i)
    sets[i].label = labels.at(names[i]);
}

std::vector<NamedExamples> by_language(const std::vector<NamedExamples>& sets,
                                       const std::vector<std::string>& languages) {
  std::vector<NamedExamples> parts;
  for (const NamedExamples& set : sets) {
    std::map<std::string, std::vector<Example>> found;
    for (const Example& example : set.examples) found[example.language].push_back(example);
    for (const std::string& language : languages)
      if (!found.contains(language))
        throw InputError("model.eval_languages has {}, and {} has no such rows", language,
                         set.path);
    for (auto& [language, examples] : found)
      if (languages.empty() || std::ranges::count(languages, language) > 0)
        parts.push_back(
            {set.path,
             (set.label.empty() ? "" : set.label + "_") + label_paths({language}).at(language),
             std::move(examples)});
  }
  return parts;
}

void require_answers_readable(const ExampleSet& set) {
  const ExampleFiles& files = set.files();
  for (Index number = 0;
       files.task.empty() && files.metric.name != Metric::exact_match && number < set.slots();
       ++number)
    if (const std::string& output = set.example(number).output; !set.wording().value_of(output))
      throw InputError(
          "{}: output {} is {:?}, which is neither a number nor, with metric.labels_are_strings, "
          "one of metric.class_labels",
          files.text.section, number + 1, output.substr(0, 40));
}

}  // namespace

std::vector<HeldOut> hold_out_examples(const Config& config, const Tokenizers& tokenizers,
                                       Use use) {
  const FineTuningConfig& data = config.fine_tuning;
  const ExampleFiles& files = use == Use::test ? data.test : data.validation;
  const std::string& section = files.text.section;
  const GlueTask *own = find_glue_task(files.task), *trained = find_glue_task(data.train.task);
  if (config.model.encoder_only && (!own || own->labels != trained->labels))
    throw InputError("{}.task_name = {} has other labels than {}, for which the head is made",
                     section, files.task, data.train.task);
  require_positions(config.model, config.model.encoder, files.text.longest,
                    section + ".max_seq_length");
  if (!config.model.encoder_only)
    require_positions(config.model, config.model.decoder, files.longest_target,
                      section + ".max_tgt_seq_length");

  std::vector<NamedExamples> read = read_examples(files, use == Use::test ? "test" : "dev");
  label_sets(files, read);
  if (files.task == "xnli") read = by_language(read, data.languages);
  std::vector<HeldOut> parts;
  for (NamedExamples& one : read) {
    const auto set =
        std::make_shared<ExampleSet>(one.path, std::move(one.examples), files, config, tokenizers);
    require_answers_readable(*set);
    for (HeldOut& part : hold_out(config, use, {{set}}, Order::as_stored)) {
      part.label = one.label;
      part.examples = set;
      for (Index number = 0; !config.model.encoder_only && number < part.size; ++number)
        part.sources.push_back(set->wording().prompt(set->example(number)));
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

Task fine_tuning_task(const Config& config, const Tokenizers& tokenizers) {
  const FineTuningConfig& data = config.fine_tuning;
  const auto require_labels = [](const ExampleSet& set) {
    if (!set.labelled())
      throw InputError(
          "{}: {} has no column '{}'; a file with no labels serves only `proa evaluate --test`",
          set.files().text.section, set.name(), find_glue_task(set.files().task)->label_column);
  };
  std::vector<WeightedCorpus> blend;
  std::vector<std::string> description;
  Index epoch_size = 0;
  for (NamedExamples& one : read_examples(data.train, "train")) {
    const auto set = std::make_shared<ExampleSet>(one.path, std::move(one.examples), data.train,
                                                  config, tokenizers);
    require_labels(*set);
    const Index dropped = data.train.task.empty() ? set->drop_overlong() : 0;
    if (set->slots() == 0)
      throw InputError(
          "every pair of {} is too long; raise {}.max_seq_length or max_tgt_seq_length", one.path,
          data.train.text.section);
    blend.push_back({set, static_cast<double>(set->slots())});
    epoch_size += set->slots();
    description.push_back(fmt::format(
        "{} from {}{}", counted(set->slots(), "example"), one.path,
        dropped > 0 ? fmt::format(", with {} dropped as too long", with_commas(dropped)) : ""));
  }
  Task task{SampleStream(blend, derive(config.model.seed, "training"),
                         data.shuffle ? Order::shuffled : Order::as_stored)};
  task.epoch_size = epoch_size;
  task.description = description;
  if (data.validation.named())
    task.validation = hold_out_examples(config, tokenizers, Use::validation);
  for (const HeldOut& part : task.validation) require_labels(*part.examples);
  return task;
}

}  // namespace proa
