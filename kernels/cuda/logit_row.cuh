// One row of logits, as a block reads it. With a vocabulary of 250,000 that is a megabyte, so it is
// read once, and the softmax's peak and sum are found in the same pass.
#pragma once

#include "kernels/cuda/packs.cuh"

namespace proa::cuda {

/// With an odd vocabulary, a row starts anywhere within a pack. Packs are therefore counted from
/// the aligned address before it, and read as `lowest` outside the row.
class LogitRow {
 public:
  static constexpr int packs_in_flight = 2;

  /// Narrow rows get fewer threads.
  static int threads_for(Index columns) { return columns > 4096 ? 512 : 128; }

  PROA_DEVICE LogitRow(const Floats& logits, int row, int columns)
      : start_(&logits(row, 0)),
        columns_(columns),
        lead_(static_cast<int>(reinterpret_cast<std::uintptr_t>(start_) / sizeof(float) %
                               pack_size)) {}

  PROA_DEVICE int packs() const { return (lead_ + columns_ + pack_size - 1) / pack_size; }
  PROA_DEVICE int first_column(int pack) const { return pack * pack_size - lead_; }
  PROA_DEVICE int pack_of(int column) const { return (column + lead_) / pack_size; }

  PROA_DEVICE Values<> load(int pack) const {
    return load_clipped<pack_size>(start_, first_column(pack), columns_, portable::lowest);
  }

  /// Calls `use(first column, values)` for the packs that this thread owns: thread t has the packs
  /// t, t + threads and so on. The last calls may lie wholly outside the row.
  template <class Use>
  PROA_DEVICE void for_own_packs(const Use& use) const {
    const auto threads = static_cast<int>(blockDim.x);
#pragma unroll 1
    for (int first = thread_index(); first < packs(); first += packs_in_flight * threads) {
      Values<> loaded[packs_in_flight];
#pragma unroll
      for (int i = 0; i < packs_in_flight; ++i) loaded[i] = load(first + i * threads);
#pragma unroll
      for (int i = 0; i < packs_in_flight; ++i) use(first_column(first + i * threads), loaded[i]);
    }
  }

 private:
  const float* start_;
  int columns_;
  int lead_;
};

/// The online softmax: the largest logit so far, and the sum of exp(logit - largest).
struct RunningSoftmax {
  float peak;
  float sum;

  PROA_DEVICE static RunningSoftmax empty() { return {portable::lowest, 0}; }

  PROA_DEVICE void add(const Values<>& logits) {
    float raised = peak;
#pragma unroll
    for (const float logit : logits.at) raised = fmaxf(raised, logit);
    sum *= relative(peak, raised);
#pragma unroll
    for (const float logit : logits.at) sum += relative(logit, raised);
    peak = raised;
  }

  /// Of the whole block.
  PROA_DEVICE RunningSoftmax reduced() const {
    const float highest = block_reduce(peak, [](float a, float b) { return fmaxf(a, b); });
    return {highest, block_reduce(sum * relative(peak, highest), Add{})};
  }

 private:
  PROA_DEVICE static float relative(float logit, float largest) {
    return portable::power_of_two((logit - largest) * portable::log2_e);
  }
};

}  // namespace proa::cuda
