#include "tasks/task.hpp"

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "data/pairs/parallel_text.hpp"
#include "deck/position_limits.hpp"
#include "kernels/runtime/hash.hpp"
#include "tasks/finetune/example_set.hpp"
#include "tasks/finetune/predictions.hpp"

namespace proa::tasks {
namespace {

namespace fs = std::filesystem;
using Order = data::SampleStream::Order;

/// Expands each folder into GLUE's standard file names. `stem` is train, dev or test.
std::vector<std::string> table_paths(const deck::ExampleFiles& files, const std::string& stem) {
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

std::vector<LoadedExamples> read_examples(const deck::ExampleFiles& files,
                                          const std::string& stem) {
  std::vector<LoadedExamples> sets;
  if (const deck::GlueTask* task = deck::find_glue_task(files.task)) {
    if (files.tables.empty())
      throw InputError("{}.file_path is not set; name the task's .tsv or its folder",
                       files.text.section);
    try {
      for (const std::string& path : table_paths(files, stem)) {
        LoadedExamples& set = sets.emplace_back(LoadedExamples{.path = path});
        set.files = {std::make_shared<io::WatchedFile>(path)};
        set.examples = read_glue_table(path, *task, files.quotes, files.text.section + ".quotes");
      }
    } catch (const InputError& error) {
      throw InputError("{}.file_path: {}", files.text.section, error.what());
    }
    return sets;
  }
  for (const data::AlignedText& text : data::open_aligned(files.text)) {
    LoadedExamples& set =
        sets.emplace_back(LoadedExamples{.path = text.source->count().name, .files = text.files()});
    for (Index line = 0; line < text.pairs; ++line)
      set.examples.push_back(
          {.texts = {text.source->line(line)}, .output = text.target->line(line), .index = line});
  }
  return sets;
}

void name_sets(const deck::ExampleFiles& files, std::vector<LoadedExamples>& sets) {
  if (!files.names.empty() && files.names.size() != sets.size())
    throw InputError("{}.names lists {}, for {}", files.text.section, files.names.size(),
                     counted(std::ssize(sets), "file"));
  std::vector<std::string> names = files.names;
  for (std::size_t i = names.size(); i < sets.size(); ++i)
    names.push_back(fs::path(sets[i].path).replace_extension());
  const auto labels = short_names(names);
  if (labels.size() < sets.size())
    throw InputError("{} has two files of one name; tell them apart with {}.names",
                     files.text.section, files.text.section);
  for (std::size_t i = 0; sets.size() > 1 && i < sets.size(); ++i)
    sets[i].name = labels.at(names[i]);
}

std::vector<LoadedExamples> by_language(const std::vector<LoadedExamples>& sets,
                                        const std::vector<std::string>& languages) {
  std::vector<LoadedExamples> parts;
  for (const LoadedExamples& set : sets) {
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
             (set.name.empty() ? "" : set.name + "_") + short_names({language}).at(language),
             std::move(examples), set.files});
  }
  return parts;
}

void require_labels_readable(const ExampleSet& set) {
  const deck::ExampleFiles& files = set.settings();
  for (Index number = 0; files.task.empty() && files.metric.name != scores::Metric::exact_match &&
                         number < set.slots();
       ++number)
    if (const std::string& output = set.example(number).output;
        !set.prompt_format().value_of(output))
      throw InputError(
          "{}: output {} is {:?}, which is neither a number nor, with metric.labels_are_strings, "
          "one of metric.class_labels",
          files.text.section, number + 1, output.substr(0, 40));
}

std::vector<HeldOut> hold_out_examples(const deck::Config& config,
                                       const tokenizer::Tokenizers& tokenizers, Use use) {
  const deck::FineTuningConfig& data = config.fine_tuning;
  const deck::ExampleFiles& files = use == Use::test ? data.test : data.validation;
  const std::string& section = files.text.section;
  const deck::GlueTask* own = deck::find_glue_task(files.task);
  const deck::GlueTask* trained = deck::find_glue_task(data.train.task);
  if (config.model.encoder_only && (!own || own->labels != trained->labels))
    throw InputError("{}.task_name = {} has other labels than {}, for which the head is made",
                     section, files.task, data.train.task);
  deck::require_positions(config.model, config.model.encoder, files.text.longest,
                          section + ".max_seq_length");
  if (!config.model.encoder_only)
    deck::require_positions(config.model, config.model.decoder, files.longest_target,
                            section + ".max_tgt_seq_length");

  std::vector<LoadedExamples> read = read_examples(files, use == Use::test ? "test" : "dev");
  name_sets(files, read);
  if (files.task == "xnli") read = by_language(read, data.languages);
  std::vector<HeldOut> parts;
  for (LoadedExamples& one : read) {
    const std::string name = one.name;
    const auto set = std::make_shared<ExampleSet>(std::move(one), files, config, tokenizers);
    require_labels_readable(*set);
    for (HeldOut& part : hold_out(config, use, {{set}}, Order::as_stored)) {
      part.name = name;
      part.examples = set;
      part.longest_source = files.text.longest;
      part.longest_output = files.longest_target;
      part.collects_predictions = config.model.encoder_only;
      part.has_labels = set->labelled();
      for (Index number = 0; !config.model.encoder_only && number < part.size; ++number)
        part.sources.push_back(set->prompt_format().prompt(set->example(number)));
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

TaskData open_examples(const deck::Config& config, const tokenizer::Tokenizers& tokenizers) {
  const deck::FineTuningConfig& data = config.fine_tuning;
  const auto require_labels = [](const ExampleSet& set) {
    if (!set.labelled())
      throw InputError(
          "{}: {} has no column '{}'; a file with no labels serves only `proa evaluate --test`",
          set.settings().text.section, set.name(),
          deck::find_glue_task(set.settings().task)->label_column);
  };
  std::vector<data::WeightedCorpus> blend;
  std::vector<std::string> description;
  Index epoch_size = 0;
  for (LoadedExamples& one : read_examples(data.train, "train")) {
    const auto set = std::make_shared<ExampleSet>(std::move(one), data.train, config, tokenizers);
    require_labels(*set);
    const Index dropped = data.train.task.empty() ? set->drop_overlong() : 0;
    if (set->slots() == 0)
      throw InputError(
          "every pair of {} is too long; raise {}.max_seq_length or max_tgt_seq_length",
          set->name(), data.train.text.section);
    blend.push_back({set, static_cast<double>(set->slots())});
    epoch_size += set->slots();
    description.push_back(fmt::format(
        "{} from {}{}", counted(set->slots(), "example"), set->name(),
        dropped > 0 ? fmt::format(", with {} dropped as too long", with_commas(dropped)) : ""));
  }
  TaskData opened{data::SampleStream(blend, derive(config.model.seed, "training"),
                                     data.shuffle ? Order::shuffled : Order::as_stored)};
  opened.epoch_size = epoch_size;
  opened.description = description;
  if (data.validation.named())
    opened.validation = hold_out_examples(config, tokenizers, Use::validation);
  for (const HeldOut& part : opened.validation) require_labels(*part.examples);
  return opened;
}

class FineTuningTask : public Task {
 public:
  using Task::Task;

  void check_trainable() const override {
    for (const deck::ExampleFiles* files :
         {&config().fine_tuning.validation, &config().fine_tuning.test})
      if (files->writes_predictions && files->prediction_prefix.empty())
        throw InputError("{}.write_predictions_to_file needs output_file_path_prefix",
                         files->text.section);
  }

  TaskData open(const tokenizer::Tokenizers& tokenizers) const override {
    return open_examples(config(), tokenizers);
  }

  std::vector<HeldOut> open_held_out(const tokenizer::Tokenizers& tokenizers,
                                     Use use) const override {
    return hold_out_examples(config(), tokenizers, use);
  }

  std::vector<std::string> score_names() const override {
    return metric_names(config().fine_tuning.validation, !config().model.encoder_only);
  }

  void score(const HeldOut& set, SetResult& result) const override {
    score_predictions(set, result);
  }

  void save_outputs(const HeldOut& set, const SetResult& result, Use use) const override {
    write_predictions(set, result, use == Use::test ? "test" : "validation");
  }

  bool has_submission_format(const HeldOut& set) const override {
    return !set.examples->settings().task.empty();
  }

  std::string write_submission(const HeldOut& set, const SetResult& result,
                               const std::string& folder) const override {
    return write_glue_submission(set, result, folder);
  }

  void require_some_result(const HeldOut& set) const override {
    if (!set.has_labels && !set.examples->settings().writes_predictions)
      throw InputError("{} has no labels to score; pass --predictions DIR", set.examples->name());
  }
};

}  // namespace

std::unique_ptr<Task> make_fine_tuning_task(const deck::Config& config) {
  return std::make_unique<FineTuningTask>(config);
}

}  // namespace proa::tasks
