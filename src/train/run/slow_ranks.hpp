#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa::train {

/// Such as "ranks 0-2 on a, 7 on b". `hosts` has the name of every rank's host.
std::string describe_ranks(const std::vector<int>& ranks, const std::vector<std::string>& hosts);

/// Finds the ranks that keep computing more slowly than their peers, which are the other ranks of
/// their pipeline stage. All ranks wait for such a one in every step.
class SlowRankDetector {
 public:
  /// What one rank did in a stretch of steps. The seconds leave out all waiting.
  struct Work {
    double seconds = 0;
    /// Its replica's FLOPs, since the replicas' samples differ.
    double flops = 0;
  };

  SlowRankDetector(std::vector<std::string> hosts, Index ranks_a_stage);

  /// Takes every rank's work in the latest stretch. It returns a warning about the ranks that have
  /// now been slow for several stretches in a row, or else an empty string.
  std::string observe(const std::vector<Work>& ranks);

 private:
  std::string describe(const std::vector<int>& slow, double worst_ratio) const;

  std::vector<std::string> hosts_;
  Index ranks_a_stage_;
  /// For each rank, the number of stretches in a row in which it was slow.
  std::vector<int> streaks_;
};

}  // namespace proa::train
