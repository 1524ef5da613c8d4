#pragma once

#include "kernels/backend.hpp"

namespace proa {

/// Names what the rank is doing for as long as it lives. On a GPU it is an NVTX range.
class Phase {
 public:
  explicit Phase(const char* name) { backend::open_range(name); }
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase() { backend::close_range(); }
};

}  // namespace proa
