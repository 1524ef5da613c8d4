#include "train/validation.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "decode/translate.hpp"
#include "train/executor.hpp"

namespace proa {
namespace {

/// False if it was stopped.
bool add_losses(const Stage& stage, const Config& config, const HeldOut& part,
                const std::function<bool()>& should_stop, SetResult& result) {
  const Grid& grid = stage.grid();
  SampleStream stream = part.stream;
  double loss = 0;
  for (Index done = 0; done < part.size; done += config.trainer.global_batch) {
    if (should_stop()) return false;
    const Index batch = std::min(config.trainer.global_batch, part.size - done);
    std::vector<Sample> samples;
    grid.world.agree([&] { samples = stream.take(batch, grid.data.position()); });
    result.targets += count_tokens(grid, samples).targets;
    loss += run_passes(stage, samples, {config.layout.micro_batch}).sum(stage.grid().device);
  }
  grid.world.sum(std::span(&loss, 1));
  result.summed_loss += loss;
  result.samples += part.size;
  return true;
}

}  // namespace

std::optional<std::vector<SetResult>> evaluate(const Stage& stage, const Config& config,
                                               const Tokenizers& tokenizers,
                                               const std::vector<HeldOut>& sets,
                                               const std::function<bool()>& should_stop) {
  std::vector<SetResult> results;
  for (const HeldOut& part : sets) {
    auto result = std::ranges::find(results, part.label,
                                    &SetResult::label);  // a blend may list a corpus twice
    if (result == results.end()) result = results.insert(result, {part.label});
    if (!add_losses(stage, config, part, should_stop, *result)) return std::nullopt;
    if (part.sources.empty()) continue;
    const Translator translator(stage, config, tokenizers,
                                {.search = search_of(config),
                                 .language = part.language,
                                 .should_stop = [&](Index /*done*/) { return should_stop(); }});
    result->outputs = best_texts(translator.translate(part.sources));
    if (result->outputs.empty()) return std::nullopt;
  }
  return results;
}

double overall_loss(const Config& config, const std::vector<SetResult>& results) {
  double sum = 0, weights = 0;
  for (const SetResult& result : results) {
    sum += config.translates() ? result.loss() : result.summed_loss;
    weights += config.translates() ? 1 : result.targets;
  }
  return sum / weights;
}

MetricEntry validation_entry(const Config& config, const std::vector<HeldOut>& sets,
                             const std::vector<SetResult>& results, Index step) {
  MetricEntry entry{step};
  double summed_bleu = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto log = [&](const char* what, double value) {
      if (!results[i].label.empty())
        entry.values.emplace_back(corpus_series(results[i].label, what), value);
    };
    log("val_loss", results[i].loss());
    if (!config.translates()) continue;
    const double bleu =
        corpus_bleu(results[i].outputs, {sets[i].references}, bleu_tokenizer_for(sets[i].language))
            .score;
    log("val_bleu", bleu);
    summed_bleu += bleu;
  }
  if (results.empty()) return entry;
  entry.values.emplace_back("val_loss", overall_loss(config, results));
  if (config.translates())
    entry.values.emplace_back("val_bleu", summed_bleu / static_cast<double>(results.size()));
  return entry;
}

void add_corpus_progress(const Task& task, const SampleStream& stream, MetricEntry& entry) {
  std::map<std::string, double> values;  // a corpus may be listed twice
  for (std::size_t i = 0; i < task.labels.size(); ++i) {
    const Cursor& cursor = stream.state().cursors[i];
    values[corpus_series(task.labels[i], "samples")] += static_cast<double>(cursor.samples);
    values[corpus_series(task.labels[i], "epochs")] +=
        static_cast<double>(cursor.position) / static_cast<double>(stream.corpora()[i]->slots());
  }
  entry.values.insert(entry.values.end(), values.begin(), values.end());
}

bool has_stopped_improving(const EarlyStopping& rule, const MetricHistory& history) {
  double best = HUGE_VAL;
  Index waited = 0;
  for (const Point& point : history.points(rule.monitor.series)) {
    const bool gains = rule.monitor.badness(point.value) + rule.least_gain < best;
    if (gains) best = rule.monitor.badness(point.value);
    waited = gains ? 0 : waited + 1;
  }
  return rule.on && waited >= rule.patience;
}

}  // namespace proa
