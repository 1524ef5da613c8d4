#include "kernels/runtime/phase.hpp"

#include <array>
#include <atomic>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/trace.hpp"

namespace proa {
namespace {

std::array<std::atomic<const char*>, 8> names{};
std::size_t depth = 0;
std::atomic<std::uint64_t> change_count{0};

void name_innermost(const char* name) {
  if (depth < names.size()) names.at(depth).store(name, std::memory_order_relaxed);
  change_count.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

Phase::Phase(const char* name, std::int64_t number) : event_(Trace::begin(name, number)) {
  name_innermost(name);
  ++depth;
  backend::open_range(name);
}

Phase::~Phase() {
  Trace::end(event_);
  backend::close_range();
  --depth;
  name_innermost(nullptr);
}

std::string Phase::open_phases() {
  std::string text;
  for (const auto& slot : names)
    if (const char* name = slot.load()) text += (text.empty() ? "" : " > ") + std::string(name);
  return text;
}

std::uint64_t Phase::changes() { return change_count.load(); }

}  // namespace proa
