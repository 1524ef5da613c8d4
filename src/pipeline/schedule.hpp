#pragma once

#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa::pipeline {

/// One thing that a stage does with one micro-batch, in one of its chunks. Transfers that stand
/// next to each other in a schedule run as one group, unless one of them starts a new group.
///
/// Two neighbouring stages must group the messages between them in the same way. NCCL connects each
/// direction on first use, and the host waits for that connection before it launches any message of
/// the group.
struct Operation {
  enum class Kind {
    receive_input,
    forward,
    send_output,
    receive_gradient,
    backward,
    send_gradient,
    weight_gradients
  };

  Kind kind;
  Index micro_batch;
  Index chunk = 0;
  bool starts_group = false;

  bool transfers() const {
    return kind != Kind::forward && kind != Kind::backward && kind != Kind::weight_gradients;
  }
  /// Whether it joins the group of any transfers just before it.
  bool joins_group() const { return transfers() && !starts_group; }
};

using PipelineSchedule = std::vector<Operation>;

struct PipelineShape {
  Index stages = 1;
  Index chunks_per_stage = 1;
  Index micro_batches = 1;
};

enum class Passes { forward_only, forward_and_backward };

/// The schedule of each stage. Training uses 1F1B: enough warm-up forwards to fill the later
/// stages, then forward and backward in turn. With several chunks a stage, it is interleaved.
std::vector<PipelineSchedule> make_schedules(const PipelineShape& shape, Passes passes);

/// Makes a zero-bubble schedule of a plain one. Backward then leaves out the weight gradients, and
/// those of up to `deferred` passes wait, to run during a transfer or at the end. With 0, the
/// schedule is unchanged.
PipelineSchedule defer_weight_gradients(const PipelineSchedule& plain, Index deferred);

}  // namespace proa::pipeline
