// The 16-bit types, converted by NVIDIA's own host code and so independently of proa's.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

namespace proa::simulator {

enum class HalfFormat { f16, bf16 };

inline float widen(std::uint16_t bits, HalfFormat format) {
  if (format == HalfFormat::bf16) return __bfloat162float(__nv_bfloat16_raw{bits});
  return __half2float(__half_raw{bits});
}

/// To nearest, with ties to even.
inline std::uint16_t narrow(float value, HalfFormat format) {
  if (format == HalfFormat::bf16) return __nv_bfloat16_raw(__float2bfloat16_rn(value)).x;
  return __half_raw(__float2half_rn(value)).x;
}

}  // namespace proa::simulator
