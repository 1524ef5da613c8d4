#pragma once

#include <string>

#include "kernels/runtime/tensor.hpp"

namespace proa::plan {

/// A connection between ranks, within a node or across the network.
struct Link {
  /// The bandwidth for each rank in one direction, in bytes per second.
  double rate = 0;
  double latency = 0;

  double seconds(double bytes) const { return latency + bytes / rate; }
  /// The time of a reduce-scatter or of an all-gather. An all-reduce takes one of each.
  double reduce_scatter_seconds(double bytes, Index ranks) const;
};

/// Achieved FLOP/s, not the advertised peak: `fp32` in fp32, and `half` in 16-bit precision.
struct ByPrecision {
  double fp32 = 0, half = 0;

  double at(DType precision) const { return precision == DType::f32 ? fp32 : half; }
};

/// What one rank of a machine can do. Sizes are in bytes, and times in seconds.
struct Hardware {
  std::string name;
  double memory = 0;
  /// The part of `memory` that is not available for tensors.
  double reserved = 0;
  ByPrecision matrix, attention;
  /// Memory bandwidth in bytes per second: for weights and optimiser moments, and for activations,
  /// which a CPU has in cache.
  double memory_rate = 0, activation_rate = 0;
  double kernel_overhead = 0;
  Index ranks_per_node = 1;
  Link node, network;
  /// Whether the reduction of gradients overlaps backward.
  bool overlaps = false;
};

/// Typical figures for this build's kind of device, of which only the ratios matter. Its memory is
/// unlimited.
Hardware nominal_hardware();

Hardware read_hardware(const std::string& path);
std::string as_yaml(Hardware hardware);

}  // namespace proa::plan
