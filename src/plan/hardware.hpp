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

/// FLOP/s: `fp32` in fp32, and `half` in 16-bit precision.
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
  /// What the kernels achieve.
  ByPrecision matrix, attention;
  /// Memory bandwidth in bytes per second: for weights and optimiser moments, and for activations,
  /// which a CPU has in cache.
  double memory_rate = 0, activation_rate = 0;
  double kernel_overhead = 0;
  Index ranks_per_node = 1;
  Link node, network;
  /// Whether transfers within a node run beside computation. On CPUs they take the cores' own time.
  /// Transfers across the network always overlap.
  bool overlaps = false;
  /// The advertised FLOP/s, or zero if they are not known.
  ByPrecision peak;

  /// What MFU is a share of. Without an advertised peak, it is the matmuls' rate.
  double peak_rate(DType precision) const {
    return peak.at(precision) > 0 ? peak.at(precision) : matrix.at(precision);
  }
};

/// Typical figures for this build's kind of device, of which only the ratios matter. Its memory is
/// unlimited.
Hardware nominal_hardware();

/// `path` is a file, or else the name of a description that is built in, such as h100.
Hardware read_hardware(const std::string& path);
std::string as_yaml(Hardware hardware);

}  // namespace proa::plan
