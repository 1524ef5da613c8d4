#pragma once

#include <cstdint>
#include <string>

namespace proa {

/// Names what the rank is doing for as long as it lives. On a GPU it is an NVTX range. Only the
/// thread that launches kernels may make one, but any may ask about them.
class Phase {
 public:
  /// `name` must last as long as the program. A trace shows `number` after it.
  explicit Phase(const char* name, std::int64_t number = -1);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

  /// Outermost first, as in "validation > forward".
  static std::string open_phases();
  /// Rises whenever a phase starts or ends.
  static std::uint64_t changes();

 private:
  std::int64_t event_;
};

}  // namespace proa
