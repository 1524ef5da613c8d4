#pragma once

#include <cstdlib>
#include <memory>

#include "kernels/runtime/tensor.hpp"

namespace proa::checkpoint {

/// Host memory for a copy of a checkpoint. The system supplies a page only when it is first
/// touched, which takes several times as long as copying into it. So a run keeps one of these.
class HostBuffer {
 public:
  Index size() const { return size_; }
  /// Returns room for `floats` values. If it has to grow, the contents are lost.
  float* at_least(Index floats);
  /// Makes the system supply all the pages now.
  void touch() const;

 private:
  std::unique_ptr<float, decltype(&std::free)> values_{nullptr, std::free};
  Index size_ = 0;
};

}  // namespace proa::checkpoint
