// A block's queries against the keys that they see: what forward and the gradient of q have in
// common. The rows of the fragments are queries, and their columns are keys.
#pragma once

#include "kernels/cuda/attention/tiles.cuh"

namespace proa::cuda {

/// Of every 16 keys, a lane has 2p, 2p + 1, 2p + 8 and 2p + 9, where p is its place in its row.
/// Their hashes are stored side by side, so that it reads all four at once.
PROA_DEVICE int hashed_key(int place) {
  return (place & ~14) | (place & 2) << 2 | (place & 12) >> 1;
}

template <class T, int Step, int Width>
struct KeyBuffer {
  Tile<T, Step, Width> k, v;
  /// The bias of key column c and query row r is at c - r + own_rows - 1.
  float bias[block_threads];
  /// Of the keys `hashed_key(0)`, `hashed_key(1)` and so on.
  alignas(16) std::uint32_t key_hashes[block_threads];
};

template <class T, int Step, int Width>
class QueryBlock {
 public:
  using Buffer = KeyBuffer<T, Step, Width>;

  PROA_DEVICE QueryBlock(const AttentionView<T>& a, int tiles)
      : task(a, tiles),
        queries(task.queries.from(task.own_start())),
        position(task.first_position + task.own_start()),
        scores_(a.scores),
        k_(a.k, task, task.keys),
        v_(a.v, task, task.keys),
        bias_(a.scores, task.head) {}

  /// A row past the end borrows the last one's token, and stores nothing.
  PROA_DEVICE int token(int half) const {
    return queries.first + min(Lane::row(half), queries.count - 1);
  }

  PROA_DEVICE bool has_row(int half) const { return Lane::row(half) < queries.count; }

  /// The smallest offset in the tile of keys that begins at `start`.
  PROA_DEVICE int least_offset(int start) const { return start - position - own_rows + 1; }

  /// Every query of the block sees the keys below the first, and none sees any from the second on.
  PROA_DEVICE int keys_seen_by_all() const {
    return scores_.visible_keys(position, task.keys.count);
  }
  PROA_DEVICE int keys_seen_by_any() const {
    return scores_.visible_keys(position + own_rows - 1, task.keys.count);
  }

  PROA_DEVICE void start_key_copies(int start, Buffer& to) const {
    k_.start_copies(start, to.k);
    v_.start_copies(start, to.v);
    bias_.start_copy(least_offset(start), to.bias);
    to.key_hashes[thread_index()] = portable::key_hash(start + hashed_key(thread_index()));
  }

  /// Returns the tile of keys that begins at `start`, and sets the following one on its way.
  PROA_DEVICE const Buffer& next_keys(int start, Buffer (&buffers)[2]) const {
    const unsigned current = static_cast<unsigned>(start) / Step % 2;
    wait_for_tiles();
    if (start + Step < keys_seen_by_any()) start_key_copies(start + Step, buffers[current ^ 1U]);
    return buffers[current];
  }

  /// To be multiplied by `exponent_factor`.
  PROA_DEVICE Fragments<Step> scores(const Tile<T, own_rows, Width>& q, const Buffer& keys) const {
    Fragments<Step> result = dot_products(q, keys.k);
    if (scores_.has_bias()) {
      const float* bias = keys.bias + Lane::column(0, 0) - Lane::row(0) + own_rows - 1;
      result.each([&](int n, int i, float& dot) {
        dot = scores_.score(dot, bias[8 * (n - i / 2) + i % 2]);
      });
    }
    return result;
  }

  PROA_DEVICE void hide_unseen_keys(int start, Fragments<Step>& scores) const {
    const auto seen_by = [&](int half) {
      return scores_.visible_keys(position + Lane::row(half), task.keys.count) - start -
             Lane::column(0, 0);
    };
    const int seen[2] = {seen_by(0), seen_by(1)};
    scores.each([&](int n, int i, float& score) {
      if (8 * n + i % 2 >= seen[i / 2]) score = -INFINITY;
    });
  }

  /// Zeroes the values that dropout drops. Scaling the others is left to the caller.
  PROA_DEVICE void drop(const QueryHash (&hashed_queries)[2], const Buffer& keys,
                        Fragments<Step>& values) const {
    if (!scores_.has_dropout()) return;
    const auto* hashes = reinterpret_cast<const uint4*>(keys.key_hashes) + Lane::place_in_row();
    values.each([&](int n, int i, float& value) {
      const uint4 four = hashes[n / 2 * 4];
      const std::uint32_t hashed_keys[2][2] = {{four.x, four.y}, {four.z, four.w}};
      if (!scores_.keeps(hashed_queries[i / 2], hashed_keys[n % 2][i % 2])) value = 0;
    });
  }

  const Task task;
  const Rows queries;
  /// Of the block's first query.
  const int position;

 private:
  const AttentionScores& scores_;
  TileLoader<T, Width> k_, v_;
  BiasLoader bias_;
};

}  // namespace proa::cuda
