#include "kernels/cpu/vector_level.hpp"

#include <algorithm>

namespace proa::cpu {
namespace {

VectorLevel detect() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
    return VectorLevel::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return VectorLevel::avx2;
#endif
  return VectorLevel::baseline;
}

VectorLevel level_in_use = detect();

}  // namespace

VectorLevel vector_level() { return level_in_use; }

void limit_vector_level(VectorLevel highest) { level_in_use = std::min(detect(), highest); }

const char* name_of(VectorLevel level) {
  if (level == VectorLevel::avx512) return "AVX-512";
  return level == VectorLevel::avx2 ? "AVX2" : "baseline vectors";
}

}  // namespace proa::cpu
