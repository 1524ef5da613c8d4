#include "deck/config.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/share.hpp"
#include "base/words.hpp"

namespace proa::deck {

std::string TokenizerConfig::path() const {
  if (library == TokenizerLibrary::megatron) return vocabulary_file;
  const bool folder = library == TokenizerLibrary::huggingface && model.empty() && !type.empty();
  return folder ? type + "/tokenizer.json" : model;
}

namespace {

/// Parses DD:HH:MM:SS into seconds. Empty text means infinity.
double seconds_of(const std::string& text, const char* key) {
  if (text.empty()) return std::numeric_limits<double>::infinity();
  constexpr std::array units{86400, 3600, 60, 1};
  const std::vector<std::string> parts = split(text, ':');
  double seconds = 0;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto part = parts.size() == units.size() ? to_number(parts[i]) : std::nullopt;
    if (!part || *part < 0)
      throw InputError("{} = {} is not DD:HH:MM:SS; four hours is 00:04:00:00", key, text);
    seconds += *part * units.at(i);
  }
  return seconds;
}

std::string language_of(const std::vector<std::string>& languages, std::size_t corpus) {
  return languages.empty() ? "" : languages[std::min(corpus, languages.size() - 1)];
}

}  // namespace

std::vector<data::PairInput> TranslationConfig::training_inputs() const {
  std::vector<data::PairInput> inputs = train.inputs();
  for (data::PairInput& input : inputs)
    if (reverse) input = input.reversed();
  return inputs;
}

std::string TranslationConfig::source_language(std::size_t corpus) const {
  return language_of(source_languages, corpus);
}

std::string TranslationConfig::target_language(std::size_t corpus) const {
  return language_of(target_languages, corpus);
}

std::optional<GlueTask> ExampleFiles::label_task() const {
  if (const GlueTask* known = find_glue_task(task)) return *known;
  if (!is_own_table()) return std::nullopt;
  GlueTask made{.text_columns = own.text_fields,
                .label_column = own.label_field,
                .labels = own.classes,
                .metrics = {metric.name}};
  if (metric.name == scores::Metric::exact_match)
    made.metrics = own.classes.empty()
                       ? std::vector{scores::Metric::pearson, scores::Metric::spearman}
                       : std::vector{scores::Metric::accuracy};
  return made;
}

const ExampleFiles& FineTuningConfig::main_files() const {
  if (train.named() || !train.task.empty()) return train;
  return validation.named() ? validation : (test.named() ? test : train);
}

std::vector<std::string> Config::source_prefixes() const {
  if (translates() && translation.reads_text()) return translation.train.prefixes;
  if (fine_tunes() && fine_tuning.train.task.empty()) return fine_tuning.train.text.prefixes;
  return {};
}

std::vector<std::string> Config::class_names() const {
  if (std::ssize(model.label_names) == model.heads.labels) return model.label_names;
  const std::optional<GlueTask> labels = fine_tuning.train.label_task();
  std::vector<std::string> names = labels ? labels->labels : std::vector<std::string>();
  while (std::ssize(names) < model.heads.labels)
    names.push_back(fmt::format("LABEL_{}", names.size()));
  return names;
}

void Config::settle_labels() {
  // An imported classifier that is only evaluated has its own labels.
  if (&fine_tuning.main_files() != &fine_tuning.train)
    fine_tuning.train.own.classes = model.label_names;
  fine_tuning.validation.own.classes = fine_tuning.test.own.classes = fine_tuning.train.own.classes;
  if (const auto labels = fine_tuning.train.label_task();
      labels && fine_tunes() && model.encoder_only)
    model.heads = {.pooler = true, .labels = labels->outputs()};
}

SampleLengths Config::sample_lengths() const {
  switch (task) {
    case TaskKind::translation:
      return {.source = translation.train.longest,
              .target = translation.train.longest,
              .source_key = "model.train_ds.max_seq_length",
              .target_key = "model.train_ds.max_seq_length"};
    case TaskKind::fine_tuning:
      return {.source = fine_tuning.train.text.longest,
              .target = model.encoder_only ? 1 : fine_tuning.train.longest_target,
              .source_key = "model.data.train_ds.max_seq_length",
              .target_key = "model.data.train_ds.max_tgt_seq_length"};
    case TaskKind::pretraining: break;
  }
  return {.source = pretraining.source_length,
          .target = model.encoder_only ? pretraining.masked_count(pretraining.source_length)
                                       : pretraining.target_length,
          .source_key = "model.data.seq_length",
          .target_key = "model.data.seq_length_dec"};
}

Index Config::generation_limit(Index source_tokens) const {
  return decoding.max_length.value_or(translates() ? source_tokens + decoding.margin
                                                   : target_length());
}

Index Config::samples_per_step() const {
  if (!takes_batches()) return trainer.global_batch;
  return translation.batches_per_step *
         divide_up(translation.tokens_in_batch(), source_length() + target_length());
}

double TrainerConfig::time_limit() const { return seconds_of(max_time, "trainer.max_time"); }

double Config::seconds_between_saves() const {
  return seconds_of(run.save_time, "exp_manager.checkpoint_callback_params.train_time_interval");
}

}  // namespace proa::deck
