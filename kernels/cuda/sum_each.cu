// The sum, or the sum of squares, of each tensor of a list, in two launches however many there are.
// The first sums each chunk, and the second sums each tensor's chunks.
#include "kernels/cuda/element_rules.cuh"
#include "kernels/ops/cuda_twins.hpp"

namespace proa::cuda {
namespace {

struct Summed {
  const float* values;
  Index size;
};

/// Every thread of the block gets the result.
PROA_DEVICE float block_sum(const float* values, int count, bool squares) {
  constexpr int rounds_in_flight = 4;
  Values<4> sums{};
#pragma unroll 1
  for (int first = 4 * thread_index(); first < count;
       first += rounds_in_flight * Chunks::floats_a_round) {
    Values<4> loaded[rounds_in_flight];
#pragma unroll
    for (int round = 0; round < rounds_in_flight; ++round)
      loaded[round] = load_clipped<4>(values, first + round * Chunks::floats_a_round, count, 0);
#pragma unroll
    for (const Values<4>& x : loaded)
      sums = generate<4>([&](int i) { return sums[i] + x[i] * (squares ? x[i] : 1); });
  }
  return block_reduce((sums[0] + sums[1]) + (sums[2] + sums[3]), Add{});
}

__global__ void __launch_bounds__(Chunks::threads)
    sum_chunks_kernel(const TaskList<Summed> list, bool squares, const Floats chunk_sums) {
  const auto [tensor, chunk] = list.find(block_index());
  const float sum = block_sum(tensor.values + Index{chunk} * Chunks::length,
                              Chunks::length_of(chunk, tensor.size), squares);
  if (thread_index() == 0) chunk_sums[block_index()] = sum;
}

__global__ void __launch_bounds__(Chunks::threads)
    sum_tensors_kernel(const TaskList<Summed> list, const Floats chunk_sums, const Floats totals) {
  const int tensor = block_index();
  const int first = list.entries[tensor].first_unit;
  const int end = tensor + 1 < list.count ? list.entries[tensor + 1].first_unit : list.units;
  const float sum = block_sum(&chunk_sums[first], end - first, false);
  if (thread_index() == 0) totals[tensor] = sum;
}

}  // namespace

bool sum_each(const Device& device, Summand summand, const std::vector<Tensor>& tensors,
              const Tensor& totals) {
  if (!device.fast_paths().fused_kernels) return false;
  std::vector<Summed> tasks;
  for (const Tensor& tensor : tensors)
    tasks.push_back({static_cast<const float*>(tensor.device_address()), tensor.size()});
  const UploadedTasks uploaded(
      device, tasks, [](const Summed& task) { return divide_up(task.size, Chunks::length); });
  const TaskList<Summed>& list = uploaded.list();
  const Tensor chunk_sums = device.empty(1, list.units);
  launch(device, "sum_chunks", sum_chunks_kernel, {list.units, Chunks::threads}, list,
         summand == Summand::square, Floats(chunk_sums));
  launch(device, "sum_tensors", sum_tensors_kernel, {list.count, Chunks::threads}, list,
         Floats(chunk_sums), Floats(totals));
  return true;
}

}  // namespace proa::cuda
