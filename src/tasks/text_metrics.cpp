#include "tasks/text_metrics.hpp"

#include <algorithm>

#include "scores/rouge.hpp"

namespace proa::tasks {
namespace {

/// `family` is bleu, chrf or rouge.
bool is_wanted(const deck::Config& config, const std::string& family) {
  if (!config.scores_text()) return false;
  const auto is_monitored = [&](const checkpoint::Monitor& monitor) {
    return monitor.series.starts_with("val_" + family);
  };
  const auto is_named = [&](const deck::ExampleFiles& files) {
    return config.fine_tunes() && std::string_view(name_of(files.metric.name)).starts_with(family);
  };
  return (family == "bleu" && config.translates()) ||
         std::ranges::count(config.decoding.text_metrics, family) > 0 ||
         is_monitored(config.run.monitor) || is_monitored(config.run.early_stopping.monitor) ||
         is_named(config.fine_tuning.validation) || is_named(config.fine_tuning.test);
}

}  // namespace

std::vector<std::string> text_metric_names(const deck::Config& config) {
  std::vector<std::string> names;
  for (const char* name : {"bleu", "chrf"})
    if (is_wanted(config, name)) names.emplace_back(name);
  if (is_wanted(config, "rouge"))
    names.insert(names.end(), {"rouge1", "rouge2", "rougeL", "rougeLsum"});
  return names;
}

void add_text_scores(const deck::Config& config, const HeldOut& set, SetResult& result) {
  const scores::Lines& outputs = result.outputs;
  if (is_wanted(config, "bleu"))
    result.scores.emplace_back("bleu", scores::corpus_bleu(outputs, set.references,
                                                           scores::bleu_tokenizer_for(set.language))
                                           .score);
  if (is_wanted(config, "chrf"))
    result.scores.emplace_back("chrf", scores::corpus_chrf(outputs, set.references).score);
  if (!is_wanted(config, "rouge")) return;
  const scores::Rouge rouge =
      scores::corpus_rouge(outputs, set.references, config.decoding.rouge_stems);
  result.scores.insert(result.scores.end(), {{"rouge1", rouge.unigrams},
                                             {"rouge2", rouge.bigrams},
                                             {"rougeL", rouge.subsequence},
                                             {"rougeLsum", rouge.line_subsequences}});
}

}  // namespace proa::tasks
