#pragma once

#include <cstdint>
#include <string>

namespace proa {

/// A scope guard that names what the rank is doing. On a GPU it is also an NVTX range. Only the
/// thread that launches kernels may create one, but any thread may call the static functions.
class Phase {
 public:
  /// `name` must last as long as the program. A trace shows `number` after it.
  explicit Phase(const char* name, std::int64_t number = -1);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

  /// The names of the open phases, outermost first, as in "validation > forward".
  static std::string open_phases();
  /// A counter that increases whenever a phase starts or ends.
  static std::uint64_t changes();

 private:
  std::int64_t event_;
};

}  // namespace proa
