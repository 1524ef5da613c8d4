#include "pipeline/schedule.hpp"

#include <algorithm>
#include <deque>

#include "pipeline/interleaved.hpp"

namespace proa::pipeline {
namespace {

PipelineSchedule one_forward_one_backward(const PipelineShape& shape, Index stage, Passes passes) {
  using Kind = Operation::Kind;
  const bool is_first = stage == 0, is_last = stage + 1 == shape.stages;
  const Index count = shape.micro_batches;
  PipelineSchedule schedule;
  const auto add_forward = [&](Index micro_batch) {
    if (!is_first) schedule.push_back({Kind::receive_input, micro_batch});
    schedule.push_back({Kind::forward, micro_batch});
    if (!is_last) schedule.push_back({Kind::send_output, micro_batch});
  };
  const Index warm_up =
      passes == Passes::forward_only ? count : std::min(shape.stages - 1 - stage, count);
  for (Index next = 0; next < warm_up; ++next) add_forward(next);
  if (passes == Passes::forward_only) return schedule;

  for (Index next = 0; next < count; ++next) {
    if (next + warm_up < count) add_forward(next + warm_up);
    // The next stage receives all the warm-up forwards before it sends a gradient. So if every
    // forward is a warm-up, the last one's send must not share a group with the first gradient.
    if (!is_last)
      schedule.push_back({.kind = Kind::receive_gradient,
                          .micro_batch = next,
                          .starts_group = next == 0 && warm_up == count});
    schedule.push_back({Kind::backward, next});
    if (!is_first) schedule.push_back({Kind::send_gradient, next});
  }
  return schedule;
}

}  // namespace

std::vector<PipelineSchedule> make_schedules(const PipelineShape& shape, Passes passes) {
  if (shape.chunks_per_stage > 1) return interleaved_schedules(shape, passes);
  std::vector<PipelineSchedule> schedules;
  for (Index stage = 0; stage < shape.stages; ++stage)
    schedules.push_back(one_forward_one_backward(shape, stage, passes));
  return schedules;
}

PipelineSchedule defer_weight_gradients(const PipelineSchedule& plain, Index deferred) {
  if (deferred == 0) return plain;
  PipelineSchedule schedule;
  std::deque<Operation> waiting;
  for (const Operation& operation : plain) {
    if (!operation.transfers() && std::ssize(waiting) == deferred) {
      schedule.push_back(waiting.front());
      waiting.pop_front();
    }
    schedule.push_back(operation);
    if (operation.kind == Operation::Kind::backward)
      waiting.push_back(
          {Operation::Kind::weight_gradients, operation.micro_batch, operation.chunk});
  }
  schedule.insert(schedule.end(), waiting.begin(), waiting.end());
  return schedule;
}

}  // namespace proa::pipeline
