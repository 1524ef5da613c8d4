// The host's side of fused attention, for real and emulated GPUs alike.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/cuda/attention/backward.hpp"
#include "kernels/cuda/attention/forward.hpp"
#include "kernels/elementwise.hpp"

namespace proa::cuda {

/// Calls `body(storage, width)` with the narrowest kernel that holds the head.
template <class Body>
void with_kernel_shape(const Attention& attention, const Body& body) {
  const auto with_width = [&](auto storage) {
    if (attention.head_size() <= 32) return body(storage, std::integral_constant<int, 32>{});
    if (attention.head_size() <= 64) return body(storage, std::integral_constant<int, 64>{});
    body(storage, std::integral_constant<int, 128>{});
  };
  attention.q.type() == Element::bf16 ? with_width(portable::Bf16{}) : with_width(portable::F16{});
}

inline void require_aligned(std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors)
    require(reinterpret_cast<std::uintptr_t>(tensor.device_address()) % 16 == 0 &&
                tensor.stride() % 8 == 0,
            "attention's rows start on 16-byte boundaries");
}

inline int tiles_of(const Sequences& sequences) {
  return static_cast<int>(pieces(sequences.longest, own_rows));
}

inline int blocks_of(const Attention& attention, int tiles) {
  const Index blocks = attention.queries.count() * attention.heads * tiles;
  require(blocks < Index{1} << 31, "attention has fewer than 2^31 tiles");
  return static_cast<int>(blocks);
}

template <class Gpu>
void launch_forward(const Device& device, const Attention& attention, const Attended& attended) {
  require_aligned({attention.q, attention.k, attention.v, attended.output});
  const int tiles = tiles_of(attention.queries);
  with_kernel_shape(attention, [&](auto storage, auto width) {
    using Kernel = Forward<Gpu, decltype(storage), decltype(width)::value>;
    Gpu::launch(device, Kernel{{attention, attended}, tiles}, blocks_of(attention, tiles),
                sizeof(typename Kernel::Shared));
  });
}

template <class Gpu>
void launch_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients) {
  require_aligned({d_output, gradients.dq, gradients.dk, gradients.dv});
  const int query_tiles = tiles_of(attention.queries), key_tiles = tiles_of(attention.keys);
  const Tensor records =
      device.empty(attention.q.rows() * attention.heads, sizeof(QueryRecord) / sizeof(float));
  Tensor by_block;
  if (gradients.d_bias)
    by_block = device.zeros(attention.queries.count() * query_tiles, gradients.d_bias.size());
  with_kernel_shape(attention, [&](auto storage, auto width) {
    using T = decltype(storage);
    using ByQuery = QueryGradients<Gpu, T, decltype(width)::value>;
    using ByKey = KeyGradients<Gpu, T, decltype(width)::value>;
    using QueryShared = typename ByQuery::Shared;
    const AttentionView<T> view(attention, attended);
    const Gradients<T> d{
        Matrix<T>(d_output),        Matrix<T>(gradients.dq),
        Matrix<T>(gradients.dk),    Matrix<T>(gradients.dv),
        portable::Floats(by_block), static_cast<QueryRecord*>(records.device_address())};
    Gpu::launch(device, ByQuery{view, d, query_tiles}, blocks_of(attention, query_tiles),
                by_block ? sizeof(QueryShared) : offsetof(QueryShared, d_scores));
    Gpu::launch(device, ByKey{view, d, key_tiles}, blocks_of(attention, key_tiles),
                sizeof(typename ByKey::Shared));
  });
  if (!gradients.d_bias) return;
  fill(device, 0, gradients.d_bias);
  add_column_sums(device, by_block, gradients.d_bias);
}

}  // namespace proa::cuda
