#pragma once

#include <vector>

#include "deck/config.hpp"
#include "parallel/compute_context.hpp"
#include "train/diagnostics/profile_report.hpp"

namespace proa::train {

struct Benchmark {
  /// Of each timed step, on the slowest rank.
  std::vector<double> step_seconds;
  double flops_per_step = 0;
  double tokens_per_step = 0;
  Index parameters = 0;
  /// The best rate of a 2048^3 product (8192^3 on a GPU), summed over the ranks as they all run
  /// one.
  double roof_flops = 0;
  /// Of the largest rank: its resident memory, or on a GPU its tensors.
  Index peak_bytes = 0;
  /// The part of that which steps took: activations, their gradients and scratch.
  Index activation_bytes = 0;
  /// Calls to the device's allocator during the timed steps.
  Index allocations = 0;
  /// Of the timed steps, if it was asked for.
  std::vector<ProfileRow> profile;

  double median_seconds() const;
};

/// Times whole training steps on random tokens at the deck's longest lengths. Collective.
Benchmark run_benchmark(const deck::Config& config, const parallel::ComputeContext& context,
                        const Diagnostics& asked);

/// Each timed run decodes one batch of `model.global_batch_size` random sources to exactly the
/// deck's longest target. Only the times, the tokens, the parameters and the profile are filled in.
Benchmark time_decoding(const deck::Config& config, const parallel::ComputeContext& context,
                        bool profiled);

}  // namespace proa::train
