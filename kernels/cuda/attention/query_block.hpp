// A block's queries against the keys that they see: the common part of forward and of dq.
#pragma once

#include "kernels/cuda/attention/tiles.hpp"

namespace proa::cuda {

template <int Step, int Width>
struct KeyBuffer {
  Tile<Step, Width> k, v;
  /// Of key column c and query row r: at c - r + own_rows - 1.
  float bias[block_threads];
};

template <class Gpu, class T, int Width, int Step>
struct QueryBlock : TileWork<Gpu, T, Width> {
  using Work = TileWork<Gpu, T, Width>;
  using Work::lane;
  using Work::task;

  PROA_DEVICE QueryBlock(const AttentionView<T>& view, int tiles)
      : Work{{Gpu::thread()}, Task(view, tiles, Gpu::block())},
        a(view),
        queries(task.queries.from(task.own_start())),
        position(task.first_position + task.own_start()) {}

  /// A row past the end borrows the last one's values, and stores nothing.
  PROA_DEVICE int token(int half) const {
    return queries.first + (lane.row(half) < queries.count ? lane.row(half) : queries.count - 1);
  }

  PROA_DEVICE int least_offset(int first_key) const { return first_key - position - own_rows + 1; }

  template <class Use>
  PROA_DEVICE void for_each_key_tile(KeyBuffer<Step, Width>* buffers, const Use& use) const {
    const int reach = position + own_rows;
    Work::template stream<Step>(
        0, a.causal && reach < task.keys.count ? reach : task.keys.count,
        [&](int start, int buffer) {
          this->fetch(a.k, task.keys.from(start), buffers[buffer].k);
          this->fetch(a.v, task.keys.from(start), buffers[buffer].v);
          this->fetch_bias(a, least_offset(start), buffers[buffer].bias);
        },
        [&](int start, int buffer) { use(start, buffers[buffer]); });
  }

  /// In powers of two, and `lowest` where the key is unseen or the query absent.
  PROA_DEVICE Sums<Step> scores(const Tile<own_rows, Width>& q, const KeyBuffer<Step, Width>& keys,
                                int start) const {
    Sums<Step> sums = this->dots(q, keys.k);
    const float scale = a.scale * log2_e;
    sums.each([&](int, int, float& score) { score *= scale; });
    if (a.bias)
      sums.each([&](int n, int i, float& score) {
        score += log2_e * keys.bias[lane.column(n, i) - lane.row(i / 2) + own_rows - 1];
      });
    const bool at_edge = start + Step > task.keys.count || queries.count < own_rows ||
                         (a.causal && start + Step - 1 > position);
    if (at_edge)
      sums.each([&](int n, int i, float& score) {
        const int key = start + lane.column(n, i), row = lane.row(i / 2);
        if (key >= task.keys.count || row >= queries.count || (a.causal && key > position + row))
          score = portable::lowest;
      });
    return sums;
  }

  const AttentionView<T>& a;
  Rows queries;
  int position;
};

}  // namespace proa::cuda
