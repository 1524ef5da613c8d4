// The built-in profiler. While no profile is being taken, a `Timed` costs one branch.
#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

enum class Activity { computing, communicating, waiting };

/// The work that a call does, from which its throughput is calculated.
struct Work {
  Activity activity = Activity::computing;
  double flops = 0;
  double bytes = 0;
};

inline Work computes(Index flops) { return {Activity::computing, static_cast<double>(flops), 0}; }

/// The work of a kernel that reads or writes each tensor once. Absent tensors count as zero bytes.
template <class... Tensors>
Work moves(const Tensors&... tensors) {
  return {Activity::computing, 0, static_cast<double>((tensors.bytes() + ...))};
}

struct ProfileEntry {
  std::string name;
  Work work;
  double seconds = 0;
  Index calls = 0;
};

/// While a `Profile` exists, it collects every `Timed` of this process. On a GPU each `Timed` then
/// synchronises the device, so a profiled step is slower than a normal one.
class Profile {
 public:
  explicit Profile(const Device& device);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  static bool running();
  const std::vector<ProfileEntry>& entries() const { return entries_; }
  /// The time since the profile started.
  double seconds() const;

 private:
  friend class Timed;

  /// Charges the time since the last call to the innermost open entry.
  void settle();

  Device device_;
  std::vector<ProfileEntry> entries_;
  std::vector<std::size_t> open_;
  double started_, settled_;
};

/// A scope guard that charges its duration to the profile entry `name`, excluding nested `Timed`
/// scopes. A kernel that another kernel calls counts as part of its caller. Only the thread that
/// launches kernels may create one.
class Timed {
 public:
  Timed(const char* name, const Work& work);
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed();

 private:
  bool counted_ = false;
};

}  // namespace proa
