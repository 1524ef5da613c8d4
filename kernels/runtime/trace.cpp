#include "kernels/runtime/trace.hpp"

#include <exception>
#include <utility>

namespace proa {
namespace {

Trace* current = nullptr;

}  // namespace

Trace::Trace(const Device& device, Index most_events) : device_(device), most_events_(most_events) {
  require(!current, "one trace is taken at a time");
  current = this;
}

Trace::~Trace() { current = nullptr; }

Trace::Pause::Pause() : paused_(std::exchange(current, nullptr)) {}

Trace::Pause::~Pause() { current = paused_; }

double Trace::now() const {
  device_.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - origin_).count();
}

Index Trace::begin(const char* name, Index number) {
  const auto count = current ? static_cast<Index>(current->events_.size()) : 0;
  if (!current || count == current->most_events_) return -1;
  const double time = current->now();
  current->events_.push_back({name, number, time, time});
  return count;
}

void Trace::end(Index event) {
  if (current && event >= 0 && std::uncaught_exceptions() == 0)
    current->events_.at(event).end = current->now();
}

}  // namespace proa
