// The counts behind `make gpu-estimate`.
//
// With PROA_SIMULATED_COUNTS set, a launch runs only a sample of its blocks, and their counts are
// scaled up to the whole grid. Stores are dropped and matrix products skipped, so a model of any
// size takes seconds, and all its values are zero. Each launch adds a line of JSON to the file.
#pragma once

#include <string>

namespace proa::simulator {

struct Counts {
  /// PTX instructions, once for each warp. Register moves are left out, as ptxas removes most.
  double instructions = 0;
  double tensor_core_flops = 0;
  /// Loaded from and stored to global memory, with no credit for any cache.
  double bytes = 0;
  /// The part of those that moved in accesses of 16 bytes a thread.
  double wide_bytes = 0;
};

/// What proa says that it is doing, which labels the launches that follow.
struct LaunchLabels {
  /// The latest `Phase`, such as "backward".
  std::string phase;
  /// The outermost `Timed`, such as "norm: forward". Empty if none is open.
  std::string operation;
  /// Counts operations, so that the launches of one call can be told from the next one's.
  long call = 0;
  /// The size of that call's inputs and outputs.
  double needed_bytes = 0;
};

LaunchLabels& launch_labels();

void log_launch(const std::string& kernel, const Counts& counts);

}  // namespace proa::simulator
