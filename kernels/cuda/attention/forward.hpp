#pragma once

#include "kernels/cuda/attention/query_block.hpp"

namespace proa::cuda {

/// The softmax is taken as the keys stream past: when a row's peak rises, what it has summed fades.
template <class Gpu, class T, int Width>
struct Forward {
  static constexpr int step = 64;

  struct Shared {
    Tile<own_rows, Width> q;
    KeyBuffer<step, Width> keys[2];
  };

  AttentionView<T> a;
  int tiles;

  PROA_DEVICE void operator()(Shared& shared) const {
    const QueryBlock<Gpu, T, Width, step> block(a, tiles);
    if (block.queries.count <= 0) return;
    const Lane lane = block.lane;
    block.fetch(a.q, block.queries, shared.q);
    const MaskRow keep[2] = {a.mask.attention(block.token(0), block.task.head),
                             a.mask.attention(block.token(1), block.task.head)};
    Sums<Width> total;
    float peak[2] = {portable::lowest, portable::lowest}, sum[2] = {0, 0};

    block.for_each_key_tile(shared.keys, [&](int start, const KeyBuffer<step, Width>& keys) {
      Sums<step> weights = block.scores(shared.q, keys, start);
      float raised[2] = {peak[0], peak[1]}, fade[2];
      weights.each([&](int, int i, float score) { raised[i / 2] = fmaxf(raised[i / 2], score); });
      PROA_UNROLL
      for (int half = 0; half < 2; ++half) {
        raised[half] = block.row_max(raised[half]);
        fade[half] = Gpu::power_of_two(peak[half] - raised[half]);
        peak[half] = raised[half];
        sum[half] *= fade[half];
      }
      total.each([&](int, int i, float& value) { value *= fade[i / 2]; });
      weights.each([&](int, int i, float& weight) {
        weight = Gpu::power_of_two(weight - peak[i / 2]);
        sum[i / 2] += weight;
      });
      if (a.mask)
        weights.each(
            [&](int n, int i, float& weight) { weight *= keep[i / 2](start + lane.column(n, i)); });
      block.add_mixed(weights, keys.v, total);
    });

    PROA_UNROLL
    for (int half = 0; half < 2; ++half) {
      const float whole = block.row_sum(sum[half]);
      block.store(total, half, 1 / whole, block.queries, a.output);
      if (lane.leads_row() && lane.row(half) < block.queries.count)
        a.log_sums(block.token(half), block.task.head) = (peak[half] + log2f(whole)) / log2_e;
    }
  }
};

}  // namespace proa::cuda
