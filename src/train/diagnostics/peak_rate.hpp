#pragma once

#include <string>

#include "deck/config.hpp"
#include "parallel/compute_context.hpp"

namespace proa::train {

/// Collective. The best FLOP/s of all the ranks together on a large square matmul.
double measure_roof(const parallel::Grid& grid, DType precision);

/// What a run's model FLOPs utilisation (MFU) is a share of.
struct PeakRate {
  /// The FLOP/s of all the ranks together.
  double flops;
  /// Where the figure comes from.
  std::string origin;
};

/// Collective. It is the deck's figure, or else the advertised one of a well-known GPU, or else the
/// rate of a brief matmul.
PeakRate find_peak_rate(const deck::Config& config, const parallel::Grid& grid);

}  // namespace proa::train
