#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa::data {

/// NeMo's `clean`: which pairs are dropped, beside those that are too long.
struct Cleaning {
  bool on = false;
  Index shortest = 1;
  Index most_difference = 512;
  double most_ratio = 512;
};

/// Files whose lines answer one another: sources, and their targets.
struct AlignedFiles {
  /// Its place in the deck, for errors.
  std::string section;
  std::vector<std::string> sources, targets;
  Index longest = 0;
  Cleaning cleaning;

  bool named() const { return !sources.empty() || !targets.empty(); }
};

}  // namespace proa::data
