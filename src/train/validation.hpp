#pragma once

#include "data/task.hpp"
#include "model/stage.hpp"
#include "store/metrics.hpp"

namespace proa {

/// The loss on the task's validation samples, each counted once, and for translation the BLEU of
/// greedy output against the reference file's own text. Collective.
MetricEntry validate(const Stage& stage, const Config& config, const Tokenizer& tokenizer,
                     const Task& task, Index step);

}  // namespace proa
