#pragma once

#include "data/task.hpp"
#include "model/stage.hpp"
#include "store/metrics.hpp"

namespace proa {

/// The loss on the task's validation samples, in all and by corpus, and for translation the BLEU of
/// greedy output against the reference file's own text. Collective.
/// Between batches all ranks ask `should_stop` together. If it says so, there is no result.
std::optional<MetricEntry> validate(const Stage& stage, const Config& config,
                                    const Tokenizer& tokenizer, const Task& task, Index step,
                                    const std::function<bool()>& should_stop);

/// Adds the samples and epochs that each corpus of a blend has given.
void add_corpus_progress(const Task& task, const SampleStream& stream, MetricEntry& entry);

}  // namespace proa
