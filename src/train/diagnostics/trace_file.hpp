// Timelines in Chrome's JSON format, which Perfetto opens.
#pragma once

#include <optional>

#include "base/files.hpp"
#include "kernels/runtime/trace.hpp"
#include "parallel/compute_context.hpp"

namespace proa::train {

/// One timeline for each stage, labelled as simulated.
void write_simulated_trace(const std::string& path,
                           const std::vector<std::vector<TraceEvent>>& stages);

/// Records a trace on every rank from construction until `write`. Both calls are collective.
class JobTrace {
 public:
  JobTrace(const std::string& path, const parallel::Grid& grid);
  void write();

 private:
  const parallel::Grid& grid_;
  std::optional<NewFile> file_;
  std::optional<Trace> trace_;
};

}  // namespace proa::train
