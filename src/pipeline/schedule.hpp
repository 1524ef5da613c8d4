#pragma once

#include <vector>

#include "kernels/runtime/tensor.hpp"
#include "parallel/communicator.hpp"

namespace proa::pipeline {

/// One thing that a stage does with one micro-batch. Transfers that stand next to each other in a
/// schedule run as one group, unless one of them starts a new group.
///
/// Two stages must group the messages between them alike. NCCL connects each direction when it is
/// first used, and the host waits for that before it launches any message of the group.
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
  /// Whether it belongs to one group with any transfers just before it.
  bool joins_group() const { return transfers() && !starts_group; }
};

using PipelineSchedule = std::vector<Operation>;

PipelineSchedule forward_only(parallel::Position stage, Index micro_batches);

/// 1F1B: enough forwards to fill the later stages, then a forward and a backward by turns. With
/// `deferred` above 0 it is zero-bubble: backward leaves out the weight gradients, and those of so
/// many micro-batches wait, to run while a transfer is under way or at the end.
PipelineSchedule one_forward_one_backward(parallel::Position stage, Index micro_batches,
                                          Index deferred = 0);

}  // namespace proa::pipeline
