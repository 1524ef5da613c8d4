// cuBLASLt's interface over a plain column-major product, so that our calls run without a GPU.
#pragma once

namespace proa::testing {

struct FakeCublas {
  int heuristic_calls = 0;
  int tf32_products = 0;
  int fused_biases = 0;
  bool can_fuse_bias = true;
  bool has_narrow_kernels = true;
};

inline FakeCublas fake_cublas;

}  // namespace proa::testing
