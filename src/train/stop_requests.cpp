#include "train/stop_requests.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace proa {
namespace {

volatile std::sig_atomic_t signal_arrived = 0;

void on_signal(int /*number*/) { signal_arrived = 1; }

}  // namespace

StopRequests::StopRequests(double time_limit) : time_limit_(time_limit) {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGUSR1, SIGTERM}) sigaction(number, &action, nullptr);
  action.sa_flags |= SA_RESETHAND;  // a second Ctrl-C ends the program at once
  sigaction(SIGINT, &action, nullptr);
}

StopReason StopRequests::poll(const Communicator& world, const std::string& stop_file) const {
  StopReason reason = StopReason::none;
  if (clock_.seconds() >= time_limit_) reason = StopReason::out_of_time;
  if (signal_arrived != 0) reason = StopReason::signalled;
  if (world.rank() == 0 && access(stop_file.c_str(), F_OK) == 0) {
    std::remove(stop_file.c_str());
    reason = StopReason::stop_file;
  }
  return static_cast<StopReason>(static_cast<int>(world.max(static_cast<int>(reason))));
}

}  // namespace proa
