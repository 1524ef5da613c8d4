// The CUDA twin of portable/element_rules.hpp: one launch updates every tensor of a list.
#pragma once

#include <utility>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/task_list.cuh"
#include "kernels/portable/element_task.hpp"

namespace proa::cuda {

/// How a list's tensors are dealt out: a block takes a chunk, four floats to a thread at a time.
struct Chunks {
  static constexpr int threads = 256;
  static constexpr int length = 16384;
  static constexpr int floats_a_round = 4 * threads;

  PROA_DEVICE static int length_of(int chunk, Index tensor_size) {
    return static_cast<int>(portable::smaller(length, tensor_size - Index{chunk} * length));
  }
};

template <class Rule, std::size_t... Array>
PROA_DEVICE void apply_to_pack(const Rule& rule, Values<4> (&values)[Rule::arrays],
                               std::index_sequence<Array...> /*arrays*/) {
#pragma unroll
  for (int i = 0; i < 4; ++i) rule(values[Array][i]...);
}

template <class Rule>
__global__ void __launch_bounds__(Chunks::threads)
    apply_rules_kernel(const TaskList<portable::ElementTask<Rule>> list) {
  constexpr int rounds_in_flight = Rule::arrays > 2 ? 2 : 4;
  const auto share = list.find(block_index());
  const portable::ElementTask<Rule>& task = share.task;
  const Index start = Index{share.unit} * Chunks::length;
  const int count = Chunks::length_of(share.unit, task.size);

#pragma unroll 1
  for (int first = 4 * thread_index(); first < count;
       first += rounds_in_flight * Chunks::floats_a_round) {
    // The filler is one, so that no rule divides by zero outside its tensor.
    Values<4> values[rounds_in_flight][Rule::arrays];
#pragma unroll
    for (int round = 0; round < rounds_in_flight; ++round)
#pragma unroll
      for (int array = 0; array < Rule::arrays; ++array)
        values[round][array] = load_clipped<4>(task.arrays[array] + start,
                                               first + round * Chunks::floats_a_round, count, 1);
#pragma unroll
    for (int round = 0; round < rounds_in_flight; ++round) {
      const int place = first + round * Chunks::floats_a_round;
      apply_to_pack(task.rule, values[round], std::make_index_sequence<Rule::arrays>{});
#pragma unroll
      for (int array = 0; array < Rule::arrays; ++array)
        if (portable::is_written<Rule>(array))
          store_clipped(task.arrays[array] + start, place, count, values[round][array]);
      if (Rule::may_cast && task.cast_type == DType::bf16)
        store_clipped(static_cast<Bf16*>(task.cast_copy) + start, place, count, values[round][0]);
      if (Rule::may_cast && task.cast_type == DType::f16)
        store_clipped(static_cast<F16*>(task.cast_copy) + start, place, count, values[round][0]);
    }
  }
}

template <class Rule>
bool apply_rules(const Device& device, const char* name,
                 const std::vector<portable::ElementTask<Rule>>& tasks) {
  if (!device.fast_paths().fused_kernels) return false;
  const UploadedTasks uploaded(
      device, tasks, [](const auto& task) { return divide_up(task.size, Chunks::length); });
  launch(device, name, apply_rules_kernel<Rule>, {uploaded.list().units, Chunks::threads},
         uploaded.list());
  return true;
}

}  // namespace proa::cuda
