#include "simulator/settings.hpp"

#include <charconv>
#include <cstdlib>

#include "simulator/fault.hpp"

namespace proa::simulator {
namespace {

void read_variable(const char* name, std::string& value) {
  if (const char* text = std::getenv(name)) value = text;
}

void read_variable(const char* name, int& value) {
  std::string text;
  read_variable(name, text);
  if (text.empty()) return;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 0)
    fault("{} is '{}', but it must be a whole number, such as {}", name, text, std::abs(value));
}

}  // namespace

Settings::Settings() {
  read_variable("PROA_SIMULATED_ARCH", architecture);
  read_variable("PROA_SIMULATED_GPUS", gpus);
  read_variable("PROA_SIMULATED_DRIVER", driver);
  read_variable("PROA_SIMULATED_TIMEOUT", timeout_seconds);
  read_variable("PROA_SIMULATED_COUNTS", count_file);
  read_variable("PROA_SIMULATED_COVERAGE", coverage_folder);
}

Settings& settings() { return process_wide<Settings>(); }

Statistics& statistics() { return process_wide<Statistics>(); }

}  // namespace proa::simulator
