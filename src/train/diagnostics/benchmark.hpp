#pragma once

#include <vector>

#include "deck/config.hpp"
#include "parallel/compute_context.hpp"
#include "train/diagnostics/profile_report.hpp"

namespace proa::train {

struct Benchmark {
  /// The duration of each timed step on the slowest rank.
  std::vector<double> step_seconds;
  double flops_per_step = 0;
  double tokens_per_step = 0;
  Index parameters = 0;
  /// The best FLOP/s of a 2048^3 matmul (up to 8192^3 on a GPU), added up over ranks that all run
  /// it at once.
  double roof_flops = 0;
  /// The highest peak of any rank: resident memory on a CPU, or tensor memory on a GPU.
  Index peak_bytes = 0;
  /// The peak memory that steps added: activations, their gradients and scratch space.
  Index activation_bytes = 0;
  /// Calls to the device's allocator during the timed steps.
  Index allocations = 0;
  /// The profile of the timed steps, if one was requested.
  std::vector<ProfileRow> profile;

  double median_seconds() const;
};

/// Times whole training steps on random tokens at the deck's longest lengths. Collective.
Benchmark run_benchmark(const deck::Config& config, const parallel::ComputeContext& context,
                        const Diagnostics& asked);

/// Times decoding. Each run decodes `model.global_batch_size` random sources to exactly the deck's
/// longest target. Only the times, the tokens, the parameters and the profile are filled in.
Benchmark time_decoding(const deck::Config& config, const parallel::ComputeContext& context,
                        bool profiled);

}  // namespace proa::train
