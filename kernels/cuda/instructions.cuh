// The few instructions of sm_80 and later that our kernels use, and their launch. Each follows the
// section of NVIDIA's PTX manual that bears its name.
#pragma once

#include "kernels/cuda/attention/tiles.hpp"
#include "kernels/cuda/status.hpp"

namespace proa::cuda {

template <class Kernel>
__global__ void __launch_bounds__(block_threads, 1) run_blocks(const Kernel kernel) {
  // Older GPUs get an empty kernel, which `attention_obstacle` keeps from being launched.
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  kernel(*reinterpret_cast<typename Kernel::Shared*>(shared_bytes));
#endif
}

struct RealGpu {
  template <class Kernel>
  static void launch(const Device& device, const Kernel& kernel, int blocks, std::size_t shared) {
    constexpr int most_shared = sizeof(typename Kernel::Shared);
    static_assert(most_shared <= 99 << 10, "the limit of sm_86 and sm_89");
    static const cudaError_t allowed = cudaFuncSetAttribute(
        run_blocks<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared);
    check(allowed, "cudaFuncSetAttribute");
    run_blocks<<<blocks, block_threads, shared, static_cast<cudaStream_t>(device.stream())>>>(kernel);
    check(cudaGetLastError(), "launching attention");
  }

  PROA_DEVICE static int thread() { return static_cast<int>(threadIdx.x); }
  PROA_DEVICE static int block() { return static_cast<int>(blockIdx.x); }
  PROA_DEVICE static void barrier() { __syncthreads(); }
  PROA_DEVICE static float from_lane_xor(float value, int bits) {
    return __shfl_xor_sync(0xFFFFFFFFU, value, bits);
  }

  /// From global to shared memory; zeros unless `present`.
  template <int Bytes>
  PROA_DEVICE static void start_copy(void* to, const void* from, bool present) {
    const std::size_t source = __cvta_generic_to_global(from);
    if constexpr (Bytes == 16)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                   "l"(source), "r"(present ? 16 : 0)
                   : "memory");
    else
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                   "l"(source), "n"(Bytes), "r"(present ? Bytes : 0)
                   : "memory");
  }

  PROA_DEVICE static void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

  /// Four 8 x 8 matrices. Each lane names one row.
  PROA_DEVICE static void load_matrices(const void* row, std::uint32_t (&to)[4]) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
  }

  PROA_DEVICE static void load_transposed(const void* row, std::uint32_t (&to)[4]) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
  }

#define PROA_MMA(type)                                                                     \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "              \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"           \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                            \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high))

  /// c[16, 8] += a[16, 16] b[16, 8]
  template <class T>
  PROA_DEVICE static void multiply_add(T /*storage*/, const std::uint32_t (&a)[4],
                                       std::uint32_t b_low, std::uint32_t b_high, float (&c)[4]) {
    if constexpr (std::is_same_v<T, portable::Bf16>)
      PROA_MMA("bf16");
    else
      PROA_MMA("f16");
  }

#undef PROA_MMA

  /// `first` goes to the low half, and so to the lower address.
  template <class T>
  PROA_DEVICE static std::uint32_t narrow(T /*storage*/, float first, float second) {
    std::uint32_t pair = 0;
    if constexpr (std::is_same_v<T, portable::Bf16>)
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    else
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
  }

  PROA_DEVICE static void store_pair(void* to, std::uint32_t pair) {
    *static_cast<std::uint32_t*>(to) = pair;
  }

  PROA_DEVICE static float power_of_two(float exponent) {
    float result = 0;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(exponent));
    return result;
  }

 private:
  PROA_DEVICE static std::uint32_t shared_address(const void* pointer) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
  }
};

}  // namespace proa::cuda
