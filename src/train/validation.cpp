#include "train/validation.hpp"

#include <algorithm>
#include <map>

#include "decode/scores.hpp"
#include "decode/translate.hpp"
#include "train/executor.hpp"

namespace proa {
namespace {

struct Total {
  double loss = 0, targets = 0;
};

/// False if it was stopped.
bool add_losses(const Stage& stage, const Config& config, const HeldOut& part,
                const std::function<bool()>& should_stop, Total& total) {
  const Grid& grid = stage.grid();
  SampleStream stream = part.stream;
  double loss = 0;
  for (Index done = 0; done < part.size; done += config.trainer.global_batch) {
    if (should_stop()) return false;
    const Index batch = std::min(config.trainer.global_batch, part.size - done);
    std::vector<Sample> samples;
    grid.world.agree([&] { samples = stream.take(batch, replica_share(grid, batch)); });
    total.targets += count_tokens(grid, samples).targets;
    loss += run_passes(stage, samples, {config.layout.micro_batch}).sum(stage.grid().device);
  }
  grid.world.sum(std::span(&loss, 1));
  total.loss += loss;
  return true;
}

}  // namespace

std::optional<MetricEntry> validate(const Stage& stage, const Config& config,
                                    const Tokenizer& tokenizer, const Task& task, Index step,
                                    const std::function<bool()>& should_stop) {
  std::map<std::string, Total> by_corpus;
  for (const HeldOut& part : task.validation)
    if (!add_losses(stage, config, part, should_stop, by_corpus[part.label])) return std::nullopt;
  MetricEntry entry{step};
  Total all;
  for (const auto& [label, total] : by_corpus) {
    all = {all.loss + total.loss, all.targets + total.targets};
    if (!label.empty())
      entry.values.emplace_back(corpus_series(label, "val_loss"), total.loss / total.targets);
  }
  if (!by_corpus.empty()) entry.values.emplace_back("val_loss", all.loss / all.targets);

  const SentencePairs& text = task.validation_text;
  if (!text.sources.empty()) {
    const Lines outputs =
        translate_lines(stage, config, tokenizer, text.sources, {.should_stop = should_stop});
    if (outputs.empty()) return std::nullopt;
    entry.values.emplace_back("val_bleu", corpus_bleu(outputs, {text.targets}).score);
  }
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

}  // namespace proa
