#pragma once

#include <string>

#include "base/console.hpp"
#include "parallel/communicator.hpp"

namespace proa {

enum class StopReason { none, out_of_time, signalled, stop_file };

/// Watches for reasons to stop early. From its construction on, signals are requests.
class StopRequests {
 public:
  explicit StopRequests(double time_limit);

  /// Collective: all ranks get the same answer. A STOP file is removed once it is seen, so that the
  /// next launch goes on.
  StopReason poll(const Communicator& world, const std::string& stop_file) const;

 private:
  double time_limit_;
  Stopwatch clock_;
};

}  // namespace proa
