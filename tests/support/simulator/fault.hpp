// How the simulator reports a mistake in the program that it runs.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace proa::simulator {

/// proa itself never exits with this status.
constexpr int fault_status = 99;

/// What the simulated GPU is doing now. A fault's report ends with it.
struct FaultContext {
  /// A kernel's name, or a library call's.
  std::string operation;
  /// The text of a PTX instruction, while a kernel runs.
  std::string_view instruction;
};

FaultContext& fault_context();

/// Prints the message and ends the process, so that no handler in proa can hide it.
[[noreturn]] void report_fault(const std::string& message);

template <class... Arguments>
[[noreturn]] void fault(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  report_fault(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// The C++ name behind a kernel's symbol, or `symbol` itself if it is not mangled.
std::string demangled(const std::string& symbol);

/// One object for the whole process, which is never destroyed. Static constructors and destructors
/// call CUDA, so the simulator's state must exist before the first and outlive the last.
template <class State>
State& process_wide() {
  static State& state = *new State;
  return state;
}

}  // namespace proa::simulator
