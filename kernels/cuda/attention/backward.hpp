// Backward is two kernels, one by queries and one by keys. Both recompute the probabilities, and so
// every output has one writer and a fixed order.
#pragma once

#include "kernels/cuda/attention/query_block.hpp"

namespace proa::cuda {

/// What the kernel by queries leaves for the one by keys, for each query and head.
struct alignas(16) QueryRecord {
  float log2_sum;
  /// dy . output
  float mean_pull;
  std::uint64_t mask_key;
};

template <class T>
struct Gradients {
  Matrix<T> dy, dq, dk, dv;
  /// Zeros, [sequences * tiles of queries, heads * offsets]; or absent.
  portable::Floats d_bias;
  QueryRecord* records;
};

/// Wide heads take narrower steps, or their sums would not fit the registers.
template <int Width>
constexpr int backward_step = Width > 64 ? 32 : 64;

template <class Gpu, class T, int Width>
struct QueryGradients {
  static constexpr int step = backward_step<Width>;
  using Block = QueryBlock<Gpu, T, Width, step>;

  struct Shared {
    Tile<own_rows, Width> q, dy;
    KeyBuffer<step, Width> keys[2];
    /// Last, so that a launch with no bias gradient can leave it out.
    float d_scores[own_rows][step + 8];
  };

  AttentionView<T> a;
  Gradients<T> d;
  int tiles;

  PROA_DEVICE void operator()(Shared& shared) const {
    const Block block(a, tiles);
    if (block.queries.count <= 0) return;
    const Lane lane = block.lane;
    block.fetch(a.q, block.queries, shared.q);
    block.fetch(d.dy, block.queries, shared.dy);
    const QueryRecord records[2] = {make_record(block, 0), make_record(block, 1)};
    Sums<Width> dq;

    block.for_each_key_tile(shared.keys, [&](int start, const KeyBuffer<step, Width>& keys) {
      Sums<step> d_scores = block.scores(shared.q, keys, start);
      Sums<step> pulls = block.dots(shared.dy, keys.v);
      if (a.mask)
        pulls.each([&](int n, int i, float& pull) {
          pull *= a.mask.with_key(records[i / 2].mask_key)(start + lane.column(n, i));
        });
      d_scores.each([&](int n, int i, float& score) {
        const QueryRecord& record = records[i / 2];
        score = Gpu::power_of_two(score - record.log2_sum) * (pulls.at[n][i] - record.mean_pull);
      });
      block.add_mixed(d_scores, keys.k, dq);
      if (d.d_bias) add_bias_gradient(block, d_scores, start, shared);
    });
    block.store(dq, 0, a.scale, block.queries, d.dq);
    block.store(dq, 1, a.scale, block.queries, d.dq);
  }

 private:
  PROA_DEVICE QueryRecord make_record(const Block& block, int half) const {
    const int token = block.token(half), head = block.task.head;
    const T* dy = &d.dy(token, block.task.first_column());
    const T* output = &a.output(token, block.task.first_column());
    float pull = 0;
    for (int c = block.lane.column(0, 0); c < block.task.head_size; c += 8)
      pull += dy[c] * output[c] + dy[c + 1] * output[c + 1];
    const QueryRecord record{log2_e * a.log_sums(token, head), block.row_sum(pull),
                             a.mask.attention(token, head).key};
    if (block.lane.leads_row() && block.lane.row(half) < block.queries.count)
      d.records[token * a.heads + head] = record;
    return record;
  }

  /// Each thread sums one diagonal of the tile, into a row that is this block's alone.
  PROA_DEVICE void add_bias_gradient(const Block& block, Sums<step>& d_scores, int start,
                                     Shared& shared) const {
    const Lane lane = block.lane;
    d_scores.each([&](int n, int i, float value) {
      shared.d_scores[lane.row(i / 2)][lane.column(n, i)] = value;
    });
    Gpu::barrier();
    const int shift = lane.thread - (own_rows - 1);
    float total = 0;
    for (int row = 0; row < own_rows; ++row)
      if (row + shift >= 0 && row + shift < step) total += shared.d_scores[row][row + shift];
    const Index column = a.centre + block.least_offset(start) + lane.thread;
    if (column >= 0 && column <= 2 * a.centre)
      d.d_bias(block.task.sequence * tiles + block.task.tile,
               block.task.head * (2 * a.centre + 1) + column) += total;
  }
};

/// Here the rows of the sums are keys, and their columns queries.
template <class Gpu, class T, int Width>
struct KeyGradients {
  static constexpr int step = backward_step<Width>;
  using Work = TileWork<Gpu, T, Width>;

  struct QueryBuffer {
    Tile<step, Width> q, dy;
    QueryRecord records[step];
    /// Of key row r and query column c: at r - c + step - 1.
    float bias[block_threads];
  };

  struct Shared {
    Tile<own_rows, Width> k, v;
    QueryBuffer queries[2];
  };

  AttentionView<T> a;
  Gradients<T> d;
  int tiles;

  PROA_DEVICE void operator()(Shared& shared) const {
    const Work work{{Gpu::thread()}, Task(a, tiles, Gpu::block())};
    const Task& task = work.task;
    const Rows keys = task.keys.from(task.own_start());
    if (keys.count <= 0) return;
    work.fetch(a.k, keys, shared.k);
    work.fetch(a.v, keys, shared.v);
    Sums<Width> dk, dv;
    const int first_to_see = task.own_start() - task.first_position;

    Work::template stream<step>(
        a.causal && first_to_see > 0 ? first_to_see : 0, task.queries.count,
        [&](int start, int buffer) { fetch_queries(work, start, shared.queries[buffer]); },
        [&](int start, int buffer) {
          const QueryBuffer& queries = shared.queries[buffer];
          Sums<step> weights = probabilities(work, shared.k, queries, start);
          Sums<step> d_scores = work.dots(shared.v, queries.dy);
          d_scores.each([&](int n, int i, float& pull) {
            const QueryRecord& record = queries.records[work.lane.column(n, i)];
            const int key = task.own_start() + work.lane.row(i / 2);
            const float kept = a.mask ? a.mask.with_key(record.mask_key)(key) : 1.0F;
            pull = weights.at[n][i] * (kept * pull - record.mean_pull);
            weights.at[n][i] *= kept;
          });
          work.add_mixed(weights, queries.dy, dv);
          work.add_mixed(d_scores, queries.q, dk);
        });
    PROA_UNROLL
    for (int half = 0; half < 2; ++half) {
      work.store(dk, half, a.scale, keys, d.dk);
      work.store(dv, half, 1, keys, d.dv);
    }
  }

 private:
  PROA_DEVICE void fetch_queries(const Work& work, int start, QueryBuffer& to) const {
    const Task& task = work.task;
    const Rows rows = task.queries.from(start);
    const int thread = work.lane.thread;
    work.fetch(a.q, rows, to.q);
    work.fetch(d.dy, rows, to.dy);
    work.fetch_bias(a, task.own_start() - task.first_position - start - step + 1, to.bias);
    if (thread >= step) return;
    const bool present = thread < rows.count;
    Gpu::template start_copy<16>(
        &to.records[thread],
        d.records + (present ? (rows.first + thread) * a.heads + task.head : 0), present);
  }

  /// Zero where the query is absent or does not see the key. An absent key's row is never stored.
  PROA_DEVICE Sums<step> probabilities(const Work& work, const Tile<own_rows, Width>& k,
                                       const QueryBuffer& queries, int start) const {
    const Lane lane = work.lane;
    Sums<step> sums = work.dots(k, queries.q);
    const float scale = a.scale * log2_e;
    sums.each([&](int n, int i, float& score) {
      score = score * scale - queries.records[lane.column(n, i)].log2_sum;
    });
    if (a.bias)
      sums.each([&](int n, int i, float& score) {
        score += log2_e * queries.bias[lane.row(i / 2) - lane.column(n, i) + step - 1];
      });
    sums.each([&](int, int, float& score) { score = Gpu::power_of_two(score); });
    const int present = work.task.queries.count - start;
    const int lead = work.task.first_position + start - work.task.own_start();
    if (present < step || (a.causal && lead < own_rows - 1))
      sums.each([&](int n, int i, float& probability) {
        const int query = lane.column(n, i);
        if (query >= present || (a.causal && lane.row(i / 2) > lead + query)) probability = 0;
      });
    return sums;
  }
};

}  // namespace proa::cuda
