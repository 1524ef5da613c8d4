#pragma once

#include "base/files.hpp"
#include "support/environment.hpp"

namespace proa::testing {

/// Writes a scratch file, and returns its path.
inline std::string file_with(const std::string& bytes, const std::string& name = "lines.txt") {
  write_file(scratch_file(name), bytes);
  return scratch_file(name);
}

}  // namespace proa::testing
