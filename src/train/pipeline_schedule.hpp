#pragma once

#include <vector>

#include "kernels/tensor.hpp"
#include "parallel/communicator.hpp"

namespace proa {

/// One thing that a stage does with one micro-batch. Transfers that stand next to each other in a
/// schedule run as one group.
struct Operation {
  enum class Kind {
    receive_input,
    forward,
    send_output,
    receive_gradient,
    backward,
    send_gradient
  };

  Kind kind;
  Index micro_batch;

  bool transfers() const { return kind != Kind::forward && kind != Kind::backward; }
};

using PipelineSchedule = std::vector<Operation>;

PipelineSchedule forward_only(Position stage, Index micro_batches);

/// 1F1B: enough forwards to fill the later stages, then a forward and a backward by turns.
PipelineSchedule one_forward_one_backward(Position stage, Index micro_batches);

/// The most micro-batches that are between their forward and their backward at once.
Index most_in_flight(const PipelineSchedule& schedule);

}  // namespace proa
