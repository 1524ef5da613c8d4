#pragma once

#include "checkpoint/metrics.hpp"
#include "model/stage.hpp"
#include "pipeline/executor.hpp"
#include "scores/scores.hpp"
#include "tasks/task.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::tasks {

/// Collective. Between batches all ranks ask `should_stop` together. If it says so, there is no
/// result. But for a blend, the results are those of `sets`, in order.
std::optional<std::vector<SetResult>> evaluate(const model::Stage& stage,
                                               const deck::Config& config, const Task& task,
                                               const tokenizer::Tokenizers& tokenizers,
                                               const std::vector<HeldOut>& sets,
                                               const std::function<bool()>& should_stop);

/// The loss and the task's scores, for each set and in all.
checkpoint::MetricEntry validation_entry(const Task& task, const std::vector<SetResult>& results,
                                         Index step);

/// Adds the samples and epochs that each corpus of a blend has given.
void add_corpus_progress(const TaskData& task, const data::SampleStream& stream,
                         checkpoint::MetricEntry& entry);

/// Whether early stopping ends a run with this history.
bool has_stopped_improving(const checkpoint::EarlyStopping& rule,
                           const checkpoint::MetricHistory& history);

}  // namespace proa::tasks
