#include "support/simulator/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/simulator/fault.hpp"

namespace proa::simulator {
namespace {

/// A bad setting is bad input rather than a fault of the GPU, and exits as proa does for that.
[[noreturn]] void refuse(const char* name, const std::string& problem) {
  fmt::print(stderr, "simulated GPU: {} is '{}', but {}\n", name, std::getenv(name), problem);
  std::_Exit(2);
}

void read_variable(const char* name, std::string& value) {
  if (const char* text = std::getenv(name)) value = text;
}

void read_variable(const char* name, int& value) {
  std::string text;
  read_variable(name, text);
  if (text.empty()) return;
  const int usual = value;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < 0)
    refuse(name, fmt::format("it must be a whole number, such as {}", usual));
}

/// The first argument of this process, such as "train".
std::string command_name() {
  std::ifstream words("/proc/self/cmdline");
  std::string word;
  for (int i = 0; i < 2; ++i) std::getline(words, word, '\0');
  return word;
}

}  // namespace

Settings::Settings() {
  read_variable("PROA_SIMULATED_ARCH", architecture);
  read_variable("PROA_SIMULATED_GPUS", gpus);
  read_variable("PROA_SIMULATED_DRIVER", driver);
  read_variable("PROA_SIMULATED_TIMEOUT", timeout_seconds);
  read_variable("PROA_SIMULATED_COUNTS", count_file);
  read_variable("PROA_SIMULATED_COVERAGE", coverage_folder);

  // Any other command would report or save the zeros that stand for results.
  if (only_counts() && command_name() != "bench")
    refuse("PROA_SIMULATED_COUNTS", "with it nothing is computed, so only `bench` may run");
  if (only_counts() && !std::ofstream(count_file, std::ios::app))
    refuse("PROA_SIMULATED_COUNTS", "that file cannot be written");
  if (!coverage_folder.empty() && !std::filesystem::is_directory(coverage_folder))
    refuse("PROA_SIMULATED_COVERAGE", "that is not a folder");
}

Settings& settings() { return process_wide<Settings>(); }

Statistics& statistics() { return process_wide<Statistics>(); }

}  // namespace proa::simulator
