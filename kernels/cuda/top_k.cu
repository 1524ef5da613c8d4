// Top-k with a block for each row, in one pass over the logits.
//
// Each thread remembers the best of its own logits, and the best of those is the first candidate.
// The block then searches only the winning thread's logits for their runner-up, and so on.
#include "kernels/cuda/logit_row.cuh"
#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/logit_summaries.hpp"

namespace proa::cuda {
namespace {

struct Entry {
  float logit;
  int column;

  PROA_DEVICE static Entry none() { return {portable::lowest, -1}; }

  /// The lower column wins a tie. So nothing at or below `lowest` beats `none`, and no NaN does.
  PROA_DEVICE bool beats(const Entry& other) const {
    return logit > other.logit || (logit == other.logit && column < other.column);
  }
};

struct Better {
  PROA_DEVICE Entry operator()(const Entry& a, const Entry& b) const { return a.beats(b) ? a : b; }
};

struct TopK {
  Floats logits, summaries;
  int columns;
  /// Only the columns below this may be chosen.
  int usable;
  int first_column, count;

  /// Raises `best` to the best of a pack's entries that rank below `ceiling`.
  PROA_DEVICE void consider(int first, const Values<>& values, const Entry& ceiling,
                            Entry& best) const {
#pragma unroll
    for (int i = 0; i < pack_size; ++i) {
      const Entry entry{values[i], first + i};
      const bool is_usable = entry.column >= 0 && entry.column < usable;
      if (is_usable && ceiling.beats(entry) && entry.beats(best)) best = entry;
    }
  }
};

__global__ void top_k_kernel(const TopK job) {
  const int row_index = block_index();
  const auto threads = static_cast<int>(blockDim.x);
  const LogitRow row(job.logits, row_index, job.columns);
  RunningSoftmax softmax = RunningSoftmax::empty();
  Entry own_best = Entry::none();
  row.for_own_packs([&](int first, const Values<>& logits) {
    softmax.add(logits);
    job.consider(first, logits, {INFINITY, -1}, own_best);
  });
  softmax = softmax.reduced();
  float* summary = &job.summaries(row_index, 0);
  if (thread_index() == 0) {
    summary[portable::peak_slot] = softmax.peak;
    summary[portable::sum_slot] = softmax.sum;
  }

  for (int rank = 0; rank < job.count; ++rank) {
    const Entry winner = block_reduce(own_best, Better{});
    if (thread_index() == 0) {
      float* candidate = summary + portable::first_candidate_slot + 2 * rank;
      candidate[0] = winner.logit;
      candidate[1] = winner.column < 0 ? -1 : static_cast<float>(job.first_column + winner.column);
    }
    if (winner.column < 0 || rank + 1 == job.count) continue;

    const int owner = row.pack_of(winner.column) % threads;
    Entry runner_up = Entry::none();
    for (int pack = owner + thread_index() * threads; pack < row.packs(); pack += threads * threads)
      job.consider(row.first_column(pack), row.load(pack), winner, runner_up);
    runner_up = block_reduce(runner_up, Better{});
    if (thread_index() == owner) own_best = runner_up;
  }
}

}  // namespace

bool summarise_candidates(const Device& device, const Tensor& logits, Index usable,
                          Index first_column, const Tensor& summaries) {
  if (!device.fast_paths().fused_kernels) return false;
  const TopK job{
      .logits = Floats(logits),
      .summaries = Floats(summaries),
      .columns = static_cast<int>(logits.columns()),
      .usable = static_cast<int>(usable),
      .first_column = static_cast<int>(first_column),
      .count = static_cast<int>(summaries.columns() - portable::first_candidate_slot) / 2};
  launch(device, "top_k", top_k_kernel, {logits.rows(), LogitRow::threads_for(job.columns)}, job);
  return true;
}

}  // namespace proa::cuda
