// Launching our own kernels, and the sums that their threads share.
#pragma once

#include "kernels/cuda/status.hpp"
#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/device.hpp"

#define PROA_DEVICE __device__ __forceinline__

namespace proa::cuda {

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xFFFFFFFFU;

struct LaunchShape {
  Index blocks;
  int threads;
  std::size_t dynamic_shared_bytes = 0;
};

inline cudaStream_t stream_of(const Device& device) {
  return static_cast<cudaStream_t>(device.stream());
}

/// Does nothing if there are no blocks, and throws if the GPU refuses the launch.
template <class... Parameters, class... Arguments>
void launch(const Device& device, const char* name, void (*kernel)(Parameters...),
            const LaunchShape& shape, const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  require(shape.blocks < Index{1} << 31, "a kernel has fewer than 2^31 blocks");
  const auto blocks = static_cast<unsigned>(shape.blocks);
  kernel<<<blocks, shape.threads, shape.dynamic_shared_bytes, stream_of(device)>>>(arguments...);
  backend::check_launch(name);
}

PROA_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
PROA_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }
PROA_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }
PROA_DEVICE int warp_index() { return static_cast<int>(threadIdx.x / warp_size); }

/// Combines one value from each lane, and gives the result to all. A value is made of 32-bit
/// fields. `combine` must be commutative, so that every lane gets the same bits.
template <class Value, class Combine>
PROA_DEVICE Value warp_reduce(Value value, const Combine& combine) {
  constexpr int count = sizeof(Value) / 4;
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    std::uint32_t words[count];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (std::uint32_t& word : words) word = __shfl_xor_sync(whole_warp, word, distance);
    Value other;
    memcpy(&other, words, sizeof other);
    value = combine(value, other);
  }
  return value;
}

/// The same over a whole block, all of whose threads must call it. The order is fixed.
template <class Value, class Combine>
PROA_DEVICE Value block_reduce(Value value, const Combine& combine) {
  __shared__ Value of_warps[warp_size];
  value = warp_reduce(value, combine);
  __syncthreads();  // the call before may still be reading `of_warps`
  if (lane_index() == 0) of_warps[warp_index()] = value;
  __syncthreads();
  value = of_warps[0];
#pragma unroll 1
  for (unsigned warp = 1; warp < blockDim.x / warp_size; ++warp)
    value = combine(value, of_warps[warp]);
  return value;
}

struct Add {
  template <class Value>
  PROA_DEVICE Value operator()(const Value& a, const Value& b) const {
    return a + b;
  }
};

}  // namespace proa::cuda
