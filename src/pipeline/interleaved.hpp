// Megatron's interleaved schedule (Narayanan et al., 2021). Each stage holds several chunks of the
// model, and a micro-batch goes round the stages once for each. That divides the pipeline's bubble
// by the number of chunks, at the cost of as many times the messages.
#pragma once

#include "pipeline/schedule.hpp"

namespace proa::pipeline {

/// The forwards and backwards of one stage in their order, without the transfers. The number of
/// micro-batches need not be a multiple of the stages.
PipelineSchedule interleaved_passes(const PipelineShape& shape, Index stage, Passes passes);

/// The whole schedule of each stage. There must be at least two stages.
std::vector<PipelineSchedule> interleaved_schedules(const PipelineShape& shape, Passes passes);

}  // namespace proa::pipeline
