#pragma once

#include <vector>

#include "kernels/runtime/tensor.hpp"
#include "parallel/communicator.hpp"

namespace proa::pipeline {

/// One thing that a stage does with one micro-batch. Transfers that stand next to each other in a
/// schedule run as one group, unless one of them starts a new group.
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
  bool starts_group = false;

  bool transfers() const {
    return kind != Kind::forward && kind != Kind::backward && kind != Kind::weight_gradients;
  }
  /// Whether it joins the group of any transfers just before it.
  bool joins_group() const { return transfers() && !starts_group; }
};

using PipelineSchedule = std::vector<Operation>;

PipelineSchedule forward_only(parallel::Position stage, Index micro_batches);

/// 1F1B: enough warm-up forwards to fill the later stages, then forward and backward in turn. With
/// `deferred` above 0 the schedule is zero-bubble: backward leaves out the weight gradients, and
/// those of up to `deferred` micro-batches wait, to run during a transfer or at the end.
PipelineSchedule one_forward_one_backward(parallel::Position stage, Index micro_batches,
                                          Index deferred = 0);

}  // namespace proa::pipeline
