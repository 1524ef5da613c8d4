// Timelines in Chrome's JSON format, which Perfetto opens.
#pragma once

#include <optional>

#include "base/files.hpp"
#include "kernels/trace.hpp"
#include "parallel/machine.hpp"

namespace proa {

/// One timeline for each stage, labelled as simulated.
void write_simulated_trace(const std::string& path,
                           const std::vector<std::vector<TraceEvent>>& stages);

/// Traces every rank from its making until `write`. Both are collective.
class JobTrace {
 public:
  JobTrace(const std::string& path, const Grid& grid);
  void write();

 private:
  const Grid& grid_;
  std::optional<NewFile> file_;
  std::optional<Trace> trace_;
};

}  // namespace proa
