#include "support/simulator/fault.hpp"

#include <boost/core/demangle.hpp>
#include <cstdio>
#include <cstdlib>

namespace proa::simulator {

FaultContext& fault_context() { return process_wide<FaultContext>(); }

std::string demangled(const std::string& symbol) { return boost::core::demangle(symbol.c_str()); }

void report_fault(const std::string& message) {
  const FaultContext& context = fault_context();
  std::string report = fmt::format("simulated GPU: {}\n", message);
  if (!context.instruction.empty()) report += fmt::format("  at {}\n", context.instruction);
  if (!context.operation.empty())
    report += fmt::format("  in {:.400}\n", demangled(context.operation));
  std::fputs(report.c_str(), stderr);
  std::_Exit(fault_status);
}

}  // namespace proa::simulator
