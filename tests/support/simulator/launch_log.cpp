#include "support/simulator/launch_log.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "support/simulator/fault.hpp"
#include "support/simulator/settings.hpp"

namespace proa::simulator {

LaunchLabels& launch_labels() { return process_wide<LaunchLabels>(); }

void log_launch(const std::string& kernel, const Counts& counts) {
  if (!settings().only_counts()) return;
  const LaunchLabels& labels = launch_labels();
  const nlohmann::json entry{{"kernel", demangled(kernel)},
                             {"phase", labels.phase},
                             {"operation", labels.operation},
                             {"call", labels.call},
                             {"needed_bytes", labels.needed_bytes},
                             {"instructions", counts.instructions},
                             {"tensor_core_flops", counts.tensor_core_flops},
                             {"bytes", counts.bytes},
                             {"wide_bytes", counts.wide_bytes}};
  static std::ofstream log(settings().count_file);
  if (!(log << entry << std::endl)) fault("cannot write {}", settings().count_file);
}

}  // namespace proa::simulator
