// The instructions of sm_80 and later that attention uses. Each follows the section of NVIDIA's PTX
// manual that bears its name.
#pragma once

#include "kernels/cuda/packs.cuh"

namespace proa::cuda {

PROA_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

#define PROA_COPY(cache, bytes)                                                                    \
  asm volatile(                                                                                    \
      "{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"                                                \
      "cp.async." cache ".shared.global [%0], [%1], " bytes ", skip; }" ::"r"(shared_address(to)), \
      "l"(from), "r"(static_cast<int>(present))                                                    \
      : "memory")

/// Starts a copy from global to shared memory. Unless `present`, it reads nothing and writes zeros.
template <int Bytes>
PROA_DEVICE void start_copy(void* to, const void* from, bool present) {
  static_assert(Bytes == 16 || Bytes == 4);
  if constexpr (Bytes == 16)
    PROA_COPY("cg", "16");
  else
    PROA_COPY("ca", "4");
}

#undef PROA_COPY

PROA_DEVICE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Loads four 8 x 8 matrices. Each lane names one row.
PROA_DEVICE void load_matrices(const void* row, std::uint32_t (&to)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(row))
               : "memory");
}

PROA_DEVICE void load_transposed(const void* row, std::uint32_t (&to)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(row))
               : "memory");
}

#define PROA_MMA(type)                                                           \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
               ".f32 "                                                           \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                  \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high))

/// c[16, 8] += a[16, 16] b[16, 8]
template <class T>
PROA_DEVICE void multiply_add(const std::uint32_t (&a)[4], std::uint32_t b_low,
                              std::uint32_t b_high, float (&c)[4]) {
  if constexpr (std::is_same_v<T, Bf16>)
    PROA_MMA("bf16");
  else
    PROA_MMA("f16");
}

#undef PROA_MMA

}  // namespace proa::cuda
