// Runs each fast path beside its portable twin on small inputs, on the hardware at hand.
#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/device.hpp"

namespace proa {

struct TwinCheck {
  std::string name;
  /// The largest difference over the twin's largest magnitude, in the worst result. NaN is
  /// infinite.
  double error = 0;
  double tolerance = 0;

  bool passed() const { return error <= tolerance; }
};

/// Every arrangement of the factors, with and without a bias, at shapes with ragged edges.
TwinCheck check_matmul(const Device& device, DType type);

/// Forward and backward: self, causal and cross attention, with and without the bias and dropout.
TwinCheck check_attention(const Device& device, DType type, Index head_size);

/// The CUDA twins of the memory-bound kernels, by family. A CPU has none, and gets an empty list.
std::vector<TwinCheck> check_fused_kernels(const Device& device, DType type);

const char* name_of(DType type);

}  // namespace proa
