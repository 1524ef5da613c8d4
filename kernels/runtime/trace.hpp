#pragma once

#include <chrono>
#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

/// A stretch of a rank's time, in seconds.
struct TraceEvent {
  const char* name;
  /// Its micro-batch, or -1.
  Index number;
  double start, end;
};

/// Records the first `most_events` phases that start while it lives. On a GPU each of them then
/// waits for the device.
class Trace {
 public:
  Trace(const Device& device, Index most_events);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  const std::vector<TraceEvent>& events() const { return events_; }

  /// Returns what `end` needs.
  static Index begin(const char* name, Index number);
  static void end(Index event);

 private:
  double now() const;

  Device device_;
  Index most_events_;
  std::vector<TraceEvent> events_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
};

}  // namespace proa
