#include "train/validation.hpp"

#include <algorithm>

#include "decode/scores.hpp"
#include "decode/translate.hpp"
#include "train/executor.hpp"

namespace proa {

MetricEntry validate(const Stage& stage, const Config& config, const Tokenizer& tokenizer,
                     const Task& task, Index step) {
  const Grid& grid = stage.grid();
  SampleStream stream = task.validation.value();
  double loss = 0, targets = 0;
  for (Index done = 0; done < task.validation_size; done += config.trainer.global_batch) {
    const Index batch = std::min(config.trainer.global_batch, task.validation_size - done);
    std::vector<Sample> samples;
    grid.world.agree([&] { samples = stream.take(batch, replica_share(grid, batch)); });
    targets += count_tokens(grid, samples).targets;
    loss += run_passes(stage, samples, {config.layout.micro_batch});
  }
  grid.world.sum(std::span(&loss, 1));

  MetricEntry entry{step, {{"val_loss", loss / targets}}};
  const SentencePairs& text = task.validation_text;
  if (!text.sources.empty()) {
    const Lines outputs = translate_lines(stage, config, tokenizer, text.sources, {});
    entry.values.emplace_back("val_bleu", corpus_bleu(outputs, {text.targets}).score);
  }
  return entry;
}

}  // namespace proa
