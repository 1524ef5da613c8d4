#pragma once

#include "base/console.hpp"

namespace proa::parallel {

/// The total time for which this rank's computation has stood still for communication. Transfers
/// that overlap computation do not count. Waiting for a slower rank does.
double seconds_communicating();

/// A scope guard that adds its duration to `seconds_communicating`. Guards must not be nested.
class Communicating {
 public:
  Communicating() = default;
  Communicating(const Communicating&) = delete;
  Communicating& operator=(const Communicating&) = delete;
  ~Communicating();

 private:
  Stopwatch clock_;
};

}  // namespace proa::parallel
