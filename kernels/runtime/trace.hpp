#pragma once

#include <chrono>
#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

/// One phase on a rank's timeline. Times are in seconds.
struct TraceEvent {
  const char* name;
  /// The micro-batch's number, or -1 if there is none.
  Index number;
  double start, end;
};

/// While a `Trace` exists, it records the first `most_events` phases. On a GPU each recorded phase
/// synchronises the device.
class Trace {
 public:
  Trace(const Device& device, Index most_events);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// While one of these exists, nothing is recorded.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Trace* paused_;
  };

  const std::vector<TraceEvent>& events() const { return events_; }

  /// Returns the event's index, to be passed to `end`.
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
