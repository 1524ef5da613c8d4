#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa::data {

/// NeMo's `clean` option, which drops the pairs that are too long or that break these limits.
struct Cleaning {
  bool on = false;
  Index shortest = 1;
  Index most_difference = 512;
  double most_ratio = 512;
};

/// Parallel text files: line n of a target file is the output for line n of its source file.
struct AlignedFiles {
  /// The deck section that names these files, for error messages.
  std::string section;
  std::vector<std::string> sources, targets;
  Index longest = 0;
  Cleaning cleaning;

  bool named() const { return !sources.empty() || !targets.empty(); }
};

}  // namespace proa::data
