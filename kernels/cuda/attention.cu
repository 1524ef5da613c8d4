// The host's side of fused attention.
#include "kernels/cuda/attention/backward.cuh"
#include "kernels/cuda/attention/forward.cuh"
#include "kernels/cuda/column_sums.cuh"
#include "kernels/ops/attention_paths.hpp"

namespace proa::cuda {
namespace {

template <class Kernel>
__global__ void __launch_bounds__(block_threads, Kernel::resident_blocks)
    attention_kernel(const Kernel kernel) {
  // Older GPUs get an empty kernel, which `attention_obstacle` keeps from being launched.
#if __CUDA_ARCH__ >= 800
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  kernel(*reinterpret_cast<typename Kernel::Shared*>(shared_bytes));
#endif
}

/// There is a block for each sequence, head and tile.
template <class Kernel>
void launch_blocks(const Device& device, const Attention& attention, const Kernel& kernel,
                   std::size_t shared_bytes = sizeof(typename Kernel::Shared)) {
  constexpr int most_shared_bytes = sizeof(typename Kernel::Shared);
  static_assert(most_shared_bytes <= 99 << 10, "the limit of sm_86 and sm_89");
  static const cudaError_t allowed = cudaFuncSetAttribute(
      attention_kernel<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes);
  check(allowed, "cudaFuncSetAttribute");
  const Index blocks = attention.queries.count() * attention.heads * kernel.tiles;
  launch(device, "attention", attention_kernel<Kernel>, {blocks, block_threads, shared_bytes},
         kernel);
}

/// Calls `body(storage, width)` with the narrowest kernel that holds the head.
template <class Body>
void with_kernel_shape(const Attention& attention, const Body& body) {
  const auto with_width = [&](auto storage) {
    if (attention.head_size() <= 32) return body(storage, std::integral_constant<int, 32>{});
    if (attention.head_size() <= 64) return body(storage, std::integral_constant<int, 64>{});
    body(storage, std::integral_constant<int, 128>{});
  };
  attention.q.type() == DType::bf16 ? with_width(Bf16{}) : with_width(F16{});
}

void require_aligned(std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors)
    require(reinterpret_cast<std::uintptr_t>(tensor.device_address()) % 16 == 0 &&
                tensor.stride() % pack_size == 0,
            "attention's rows start on 16-byte boundaries");
}

int tiles_of(const Sequences& sequences) {
  return static_cast<int>(divide_up(sequences.longest, own_rows));
}

}  // namespace

bool has_attention_kernels() {
  // The version of the code that would run, which may be older than the GPU.
  static const bool compiled = [] {
    cudaFuncAttributes kernel{};
    check(cudaFuncGetAttributes(&kernel, attention_kernel<Forward<Bf16, 64>>),
          "finding code for this GPU in the build");
    return kernel.ptxVersion >= 80;
  }();
  return compiled;
}

void attend(const Device& device, const Attention& attention, const Attended& attended) {
  require_aligned({attention.q, attention.k, attention.v, attended.output});
  with_kernel_shape(attention, [&](auto storage, auto width) {
    using Kernel = Forward<decltype(storage), decltype(width)::value>;
    launch_blocks(device, attention, Kernel{{attention, attended}, tiles_of(attention.queries)});
  });
}

void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients) {
  require_aligned({d_output, gradients.dq, gradients.dk, gradients.dv});
  const int query_tiles = tiles_of(attention.queries), key_tiles = tiles_of(attention.keys);
  const Tensor records =
      device.empty(attention.q.rows() * attention.heads, sizeof(QueryRecord) / sizeof(float));
  Tensor d_bias_by_block;
  if (gradients.d_bias)
    d_bias_by_block = device.zeros(attention.queries.count() * query_tiles,
                                   4 * divide_up(gradients.d_bias.size(), 4));
  with_kernel_shape(attention, [&](auto storage, auto width) {
    using T = decltype(storage);
    using ByQuery = QueryGradients<T, decltype(width)::value>;
    using ByKey = KeyGradients<T, decltype(width)::value>;
    using QueryShared = typename ByQuery::Shared;
    const AttentionView<T> view(attention, attended);
    const Gradients<T> d{.dy = Matrix<T>(d_output),
                         .dq = Matrix<T>(gradients.dq),
                         .dk = Matrix<T>(gradients.dk),
                         .dv = Matrix<T>(gradients.dv),
                         .d_bias = Floats(d_bias_by_block),
                         .records = static_cast<QueryRecord*>(records.device_address())};
    launch_blocks(device, attention, ByQuery{view, d, query_tiles},
                  d_bias_by_block ? sizeof(QueryShared) : offsetof(QueryShared, by_offset));
    launch_blocks(device, attention, ByKey{view, d, key_tiles});
  });
  if (gradients.d_bias) sum_bands(device, d_bias_by_block, {gradients.d_bias}, Write::replace);
}

}  // namespace proa::cuda
