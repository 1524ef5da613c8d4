#pragma once

#include "checkpoint/metrics.hpp"
#include "model/stage.hpp"
#include "pipeline/executor.hpp"
#include "scores/scores.hpp"
#include "tasks/task.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::tasks {

/// Collective. Computes the loss and the task's metrics on `sets`. All ranks call `should_stop`
/// between batches, and if it returns true there is no result. The results follow the order of
/// `sets`, except that sets with the same `name` are merged, as when a blend lists a corpus twice.
std::optional<std::vector<SetResult>> evaluate(const model::Stage& stage,
                                               const deck::Config& config, const Task& task,
                                               const tokenizer::Tokenizers& tokenizers,
                                               const std::vector<HeldOut>& sets,
                                               const std::function<bool()>& should_stop);

/// Makes the log entry with the loss and the task's metrics, for each set and overall.
checkpoint::MetricEntry validation_entry(const Task& task, const std::vector<SetResult>& results,
                                         Index step);

/// Adds to `entry` the samples and epochs consumed from each corpus of a blend.
void add_corpus_progress(const TaskData& opened, const data::SampleStream& stream,
                         checkpoint::MetricEntry& entry);

/// Collective. A hash of all that decides the sets' scores, other than the model. It is 0 if there
/// are no sets. The ranks share one read of the samples, which also finds any bad record.
std::uint64_t hash_held_out(const Task& task, const std::vector<HeldOut>& sets,
                            const parallel::Communicator& world);

}  // namespace proa::tasks
