#pragma once

#include <string>

#include "kernels/runtime/tensor.hpp"

namespace proa::plan {

struct Link {
  /// Bytes a second, one way, for each rank.
  double rate = 0;
  double latency = 0;

  double seconds(double bytes) const { return latency + bytes / rate; }
  /// Of a reduce-scatter or an all-gather. A sum is one of each.
  double reduce_scatter_seconds(double bytes, Index ranks) const;
};

/// In FLOP/s, as they are reached and not as they are advertised.
struct ByPrecision {
  double wide = 0, narrow = 0;

  double at(DType precision) const { return precision == DType::f32 ? wide : narrow; }
};

/// What one rank of a machine can do. Sizes are in bytes, and times in seconds.
struct Hardware {
  std::string name;
  double memory = 0;
  /// The part of that which is not there for tensors.
  double reserved = 0;
  ByPrecision matrix, attention;
  /// Bytes a second: of weights and moments, and of activations, which a CPU has in cache.
  double memory_rate = 0, activation_rate = 0;
  double kernel_overhead = 0;
  Index ranks_per_node = 1;
  Link node, network;
  /// Whether gradients are summed while backward goes on.
  bool overlaps = false;
};

/// Only its proportions matter: those of this build's kind of device. Its memory has no limit.
Hardware nominal_hardware();

Hardware read_hardware(const std::string& path);
std::string as_yaml(Hardware hardware);

}  // namespace proa::plan
