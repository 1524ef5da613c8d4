// The keys of fine-tuning on GLUE, XNLI or aligned text.
#include <algorithm>

#include "base/words.hpp"
#include "deck/keys/schema.hpp"

namespace proa::deck {
namespace {

void declare_task(const Section& keys, ExampleFiles& files, const ExampleFiles& training) {
  std::vector<std::string> names;
  for (const GlueTask& task : glue_tasks()) names.push_back(task.name);
  Key& key = keys.key("task_name", files.task, "One of " + join(names) + "; null for aligned text");
  key.read = [&files, names](const Node& node) {
    const GlueTask* task = find_glue_task(node.text);
    if (!task) throw Expected{"one of " + join(names)};
    files.task = task->name;
  };
  if (&files == &training)
    key.fixed();
  else
    key.or_else("that of train_ds", [&] { return training.task; });
}

void declare_quotes(const Section& keys, ExampleFiles& files, const ExampleFiles& training) {
  const std::vector<std::pair<const char*, io::Quotes>> choices{
      {"auto", io::Quotes::automatic},
      {"text", io::Quotes::text},
      {"spreadsheet", io::Quotes::spreadsheet}};
  Key& key = keys.choice("quotes", files.quotes, choices,
                         "Whether the table's quotes are text, as in GLUE, or enclose fields");
  key.applies_if([&] { return !files.task.empty(); });
  if (&files == &training) return;
  key.or_else("that of train_ds", [&training, choices] {
    const auto same = [&](const auto& choice) { return choice.second == training.quotes; };
    return std::string(std::ranges::find_if(choices, same)->first);
  });
}

void declare_examples(const Section& keys, ExampleFiles& files, const Config& config) {
  const ExampleFiles& training = config.fine_tuning.train;
  const bool held_out = &files != &training;
  declare_task(keys, files, training);
  keys.key("file_path", files.tables,
           "The task's .tsv, a list of them, or the folder of the official files")
      .when_needed()
      .applies_if([&] { return !files.task.empty(); });
  declare_quotes(keys, files, training);
  const Section text = keys.only_if([&] { return files.task.empty(); });
  text.key("src_file_name", files.text.sources, "Aligned text: inputs, or a list of such files")
      .when_needed();
  text.key("tgt_file_name", files.text.targets, "Their outputs, line by line").when_needed();
  Key& longest =
      keys.key("max_seq_length", files.text.longest, "The longest input, with its special tokens")
          .also(files.text.section + ".max_src_seq_length")
          .size()
          .at_least(5);
  Key& longest_target =
      keys.key("max_tgt_seq_length", files.longest_target, "The longest output of a decoder")
          .size()
          .at_least(3)
          .applies_if([&] { return !config.model.encoder_only; });
  if (held_out) {
    longest.or_else("that of train_ds", [&] { return training.text.longest; });
    longest_target.or_else("that of train_ds", [&] { return training.longest_target; });
  } else {
    longest.or_else("model.seq_length", [&] { return config.model.sequence_length; });
    longest_target.or_else("30; max_seq_length for aligned text", [&] {
      return files.task.empty() ? files.text.longest : std::min<Index>(30, files.text.longest);
    });
  }
  keys.without_effect({"drop_last"}, "No sample is dropped to fill a batch");
  keys.without_effect({"pin_memory", "num_workers"}, "A matter of loading and caching in NeMo");
}

void declare_metric(const Section& keys, ExampleFiles& files) {
  using Average = scores::F1Average;
  MetricConfig& metric = files.metric;
  keys.choice("name", metric.name,
              {{"exact_string_match", scores::Metric::exact_match},
               {"accuracy", scores::Metric::accuracy},
               {"f1", scores::Metric::f1},
               {"matthews_corr_coef", scores::Metric::matthews},
               {"pearson_corr_coef", scores::Metric::pearson},
               {"spearman_corr_coef", scores::Metric::spearman}},
              "Logged beside the task's own metrics");
  const Section text = keys.only_if([&] { return files.task.empty(); });
  text.choice("average", metric.average,
              {{"binary", Average::binary}, {"macro", Average::macro}, {"micro", Average::micro}},
              "Aligned text: F1 of class 1, or over all classes")
      .applies_if([&] { return metric.name == scores::Metric::f1; });
  text.key("labels_are_strings", metric.labels_are_words,
           "Aligned text: outputs are class_labels, not numbers");
  text.key("class_labels", metric.class_words, "In class order").applies_if([&] {
    return metric.labels_are_words;
  });
  keys.without_effect({"num_classes"}, "The labels tell");
}

void declare_held_out(const Section& keys, ExampleFiles& files, const Config& config) {
  declare_examples(keys, files, config);
  declare_metric(keys / "metric", files);
  keys.key("names", files.names, "Each file's name in metrics");
  keys.key("write_predictions_to_file", files.writes_predictions,
           "Write inputs, predictions and labels as JSON Lines");
  keys.key("output_file_path_prefix", files.prediction_prefix, "How those files' paths start")
      .applies_if([&] { return files.writes_predictions; });
  keys.without_effect({"shuffle", "global_batch_size", "micro_batch_size"},
                      "Held-out examples are read in order, in the batches of training");
}

}  // namespace

void declare_fine_tuning_keys(const Section& top, Config& config) {
  FineTuningConfig& data = config.fine_tuning;
  const Section model = (top / "model").only_if([&] { return config.fine_tunes(); });
  const Section keys = model / "data";
  declare_examples(keys / "train_ds", data.train, config);
  keys.key("train_ds.shuffle", data.shuffle, "A new order in every epoch");
  declare_held_out(keys / "validation_ds", data.validation, config);
  declare_held_out(keys / "test_ds", data.test, config);
  keys.choice(
          "prompt_style", data.prompts,
          {{"auto", PromptStyle::automatic}, {"nemo", PromptStyle::nemo}, {"t5", PromptStyle::t5}},
          "Whose prompts and label words; auto is the T5 paper's for a model from transformers")
      .fixed()
      .applies_if([&] { return !config.model.encoder_only && !data.train.task.empty(); });
  model.key("eval_languages", data.languages, "XNLI: the languages to score; null for all")
      .applies_if([&] { return data.validation.task == "xnli" || data.test.task == "xnli"; });
}

}  // namespace proa::deck
