#include "pipeline/schedule.hpp"

#include <algorithm>

namespace proa::pipeline {
namespace {

using Kind = Operation::Kind;

void add_forward(parallel::Position stage, Index micro_batch, PipelineSchedule& schedule) {
  if (!stage.first()) schedule.push_back({Kind::receive_input, micro_batch});
  schedule.push_back({Kind::forward, micro_batch});
  if (!stage.last()) schedule.push_back({Kind::send_output, micro_batch});
}

void add_backward(parallel::Position stage, Index micro_batch, bool starts_group,
                  PipelineSchedule& schedule) {
  if (!stage.last()) schedule.push_back({Kind::receive_gradient, micro_batch, starts_group});
  schedule.push_back({Kind::backward, micro_batch});
  if (!stage.first()) schedule.push_back({Kind::send_gradient, micro_batch});
}

PipelineSchedule with_weight_gradients(const PipelineSchedule& plain, Index deferred) {
  PipelineSchedule schedule;
  Index backwards = 0, added = 0;
  for (const Operation& operation : plain) {
    if (!operation.transfers() && backwards - added == deferred)
      schedule.push_back({Kind::weight_gradients, added++});
    schedule.push_back(operation);
    if (operation.kind == Kind::backward) ++backwards;
  }
  while (added < backwards) schedule.push_back({Kind::weight_gradients, added++});
  return schedule;
}

}  // namespace

PipelineSchedule forward_only(parallel::Position stage, Index micro_batches) {
  PipelineSchedule schedule;
  for (Index next = 0; next < micro_batches; ++next) add_forward(stage, next, schedule);
  return schedule;
}

PipelineSchedule one_forward_one_backward(parallel::Position stage, Index micro_batches,
                                          Index deferred) {
  const Index lead = std::min<Index>(stage.size - 1 - stage.rank, micro_batches);
  PipelineSchedule schedule = forward_only(stage, lead);
  for (Index next = 0; next < micro_batches; ++next) {
    if (next + lead < micro_batches) add_forward(stage, next + lead, schedule);
    // The next stage receives all the warm-up forwards before it sends a gradient. So if every
    // forward is a warm-up, the last one's send must not share a group with the first gradient.
    add_backward(stage, next, next == 0 && lead == micro_batches, schedule);
  }
  return deferred > 0 ? with_weight_gradients(schedule, deferred) : schedule;
}

}  // namespace proa::pipeline
