// Attention in cache-sized tiles. A task is one head of one sequence: it packs its operands as
// fp32, then takes a band of queries at a time against all the keys that they see.
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>
#include <cmath>

#include "kernels/attention_paths.hpp"
#include "kernels/cpu/host_row.hpp"
#include "kernels/cpu/small_product.hpp"
#include "kernels/cpu/vector_level.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/portable/attention_view.hpp"

namespace proa::cpu {
namespace {

using portable::AttentionView;
using portable::exponential;
using portable::Floats;
using portable::MaskRow;
using portable::Matrix;

constexpr Index band_height = 32;
constexpr HostRow lanes;

constexpr Index padded(Index count, Index unit = product_columns) {
  return (count + unit - 1) / unit * unit;
}

/// One thread's tiles. Tiles along the keys get an extra cache line a row, since a stride that is a
/// power of two would send a whole column to one cache set.
struct Scratch {
  Scratch(float* memory, const Attention& attention) {
    const Index keys = padded(attention.keys.longest), width = padded(attention.head_size());
    const auto take = [&](Index rows, Index stride) {
      const Tile tile{memory ? memory + size : nullptr, stride};
      size += rows * stride;
      return tile;
    };
    for (Tile* tile : {&q, &dy, &result}) *tile = take(band_height, width);
    for (Tile* tile : {&by_key, &dk, &dv}) *tile = take(keys, width);
    for (Tile* tile : {&k_across, &v_across}) *tile = take(width, keys + product_columns);
    for (Tile* tile : {&scores, &d_scores}) *tile = take(band_height, keys + product_columns);
  }

  Index size = 0;
  Tile q{}, dy{}, result{}, by_key{}, dk{}, dv{}, k_across{}, v_across{}, scores{}, d_scores{};
};

/// Some rows of one head.
struct Patch {
  Index first_row, rows, first_column, columns;
};

template <class T>
void pack(const Matrix<T>& from, const Patch& patch, const Tile& to) {
  for (Index r = 0; r < patch.rows; ++r) {
    lanes.each(patch.columns,
               [&](int c) { to(r, c) = from(patch.first_row + r, patch.first_column + c); });
    for (Index c = patch.columns; c < to.stride; ++c) to(r, c) = 0;
  }
  for (Index r = patch.rows; r < padded(patch.rows, product_rows); ++r)
    lanes.each(to.stride, [&](int c) { to(r, c) = 0; });
}

template <class T>
void pack_across(const Matrix<T>& from, const Patch& patch, const Tile& to) {
  const Index last_line = padded(patch.rows) - product_columns;
  for (Index c = 0; c < patch.columns; ++c)
    lanes.each(product_columns, [&](int r) { to(c, last_line + r) = 0; });
  for (Index r = 0; r < patch.rows; ++r)
    for (Index c = 0; c < patch.columns; ++c)
      to(c, r) = from(patch.first_row + r, patch.first_column + c);
}

template <class T>
void unpack(const Tile& from, float factor, const Patch& patch, const Matrix<T>& to) {
  for (Index r = 0; r < patch.rows; ++r)
    lanes.each(patch.columns, [&](int c) {
      to(patch.first_row + r, patch.first_column + c) = factor * from(r, c);
    });
}

template <class T>
class HeadTask {
 public:
  HeadTask(const AttentionView<T>& view, const Scratch& scratch, Index task)
      : a_(view),
        s_(scratch),
        sequence_(task / view.heads),
        head_(task % view.heads),
        queries_(patch_of(view.query_spans)),
        keys_(patch_of(view.key_spans)) {}

  void forward() const {
    pack_across(a_.k, keys_, s_.k_across);
    pack(a_.v, keys_, s_.by_key);
    for (Index first = 0; first < queries_.rows; first += band_height) {
      const Band band = start_band(first);
      for (Index r = 0; r < band.patch.rows; ++r) softmax(band, r);
      small_product({band.rows, s_.q.stride, band.seen}, rows_of(s_.scores), s_.by_key, s_.result);
      unpack(s_.result, 1, band.patch, a_.output);
    }
  }

  /// `d_bias` is this sequence's own [heads, offsets] block of zeros, or null.
  void backward(const Matrix<T>& dy, const Matrix<T>& dq, const Matrix<T>& dk, const Matrix<T>& dv,
                float* d_bias) const {
    const Index width = s_.q.stride;
    pack_across(a_.k, keys_, s_.k_across);
    pack_across(a_.v, keys_, s_.v_across);
    pack(a_.k, keys_, s_.by_key);
    for (const Tile& tile : {s_.dk, s_.dv})
      lanes.each(padded(keys_.rows, product_rows) * width, [&](int i) { tile.data[i] = 0; });
    for (Index first = 0; first < queries_.rows; first += band_height) {
      const Band band = start_band(first);
      pack(dy, band.patch, s_.dy);
      small_product({band.rows, padded(band.seen), a_.head_size}, rows_of(s_.dy), s_.v_across,
                    s_.d_scores);
      for (Index r = 0; r < band.patch.rows; ++r) softmax_backward(band, r, d_bias);
      const ProductShape by_key{padded(band.seen, product_rows), width, band.patch.rows};
      small_product(by_key, columns_of(s_.scores), s_.dy, s_.dv, Write::add);
      small_product(by_key, columns_of(s_.d_scores), s_.q, s_.dk, Write::add);
      small_product({band.rows, width, band.seen}, rows_of(s_.d_scores), s_.by_key, s_.result);
      unpack(s_.result, a_.scale, band.patch, dq);
    }
    unpack(s_.dk, a_.scale, keys_, dk);
    unpack(s_.dv, 1, keys_, dv);
  }

 private:
  struct Band {
    Patch patch;
    Index rows;  // padded for products
    Index seen;  // the keys that its last query sees
  };

  Patch patch_of(const portable::Integers& spans) const {
    return {spans(sequence_, 0), spans(sequence_, 1), head_ * a_.head_size, a_.head_size};
  }

  /// Packs a band of queries and leaves their products with the keys in `scores`.
  Band start_band(Index first) const {
    Patch patch = queries_;
    patch.first_row += first;
    patch.rows = std::min(band_height, queries_.rows - first);
    const Band band{patch, padded(patch.rows, product_rows),
                    a_.visible(sequence_, patch.first_row + patch.rows - 1)};
    pack(a_.q, patch, s_.q);
    small_product({band.rows, padded(band.seen), a_.head_size}, rows_of(s_.q), s_.k_across,
                  s_.scores);
    return band;
  }

  /// Scales a row of products, adds the bias, and hides what the query may not see.
  float* finish_scores(const Band& band, Index r) const {
    const Index query = band.patch.first_row + r;
    const auto visible = static_cast<int>(a_.visible(sequence_, query));
    const float scale = a_.scale;
    float* scores = &s_.scores(r, 0);
    lanes.each(padded(band.seen), [=](int j) {
      const float scaled = scale * scores[j];
      scores[j] = j < visible ? scaled : portable::lowest;
    });
    if (a_.bias) {
      const float* bias = &a_.bias(head_, a_.centre - a_.positions[query]);
      lanes.each(visible, [=](int j) { scores[j] += bias[j]; });
    }
    return scores;
  }

  void softmax(const Band& band, Index r) const {
    const Index query = band.patch.first_row + r, width = padded(band.seen);
    float* scores = finish_scores(band, r);
    const float peak = lanes.max(width, [=](int j) { return scores[j]; });
    const float sum =
        lanes.sum(width, [=](int j) { return scores[j] = exponential(scores[j] - peak); });
    const float share = 1 / sum;
    const MaskRow keep = a_.mask.attention(query, head_);
    lanes.each(width, [=](int j) { scores[j] *= share * keep(j); });
    a_.log_sums(query, head_) = peak + std::log(sum);
  }

  /// Turns `scores` into probabilities after dropout, and `d_scores` into the scores' gradient.
  void softmax_backward(const Band& band, Index r, float* d_bias) const {
    const Index query = band.patch.first_row + r;
    float* scores = finish_scores(band, r);
    float* d_scores = &s_.d_scores(r, 0);
    const float log_sum = a_.log_sums(query, head_);
    const float mean_pull = lanes.sum(a_.head_size, [&](int c) {
      return s_.dy(r, c) * a_.output(query, queries_.first_column + c);
    });
    const MaskRow keep = a_.mask.attention(query, head_);
    lanes.each(padded(band.seen), [=](int j) {
      const float probability = exponential(scores[j] - log_sum), kept = keep(j);
      scores[j] = probability * kept;
      d_scores[j] = probability * (kept * d_scores[j] - mean_pull);
    });
    if (!d_bias) return;
    float* by_key = d_bias + head_ * (2 * a_.centre + 1) + a_.centre - a_.positions[query];
    lanes.each(a_.visible(sequence_, query), [=](int j) { by_key[j] += d_scores[j]; });
  }

  AttentionView<T> a_;
  Scratch s_;
  Index sequence_, head_;
  Patch queries_, keys_;
};

/// Calls `body(task, sequence)` for every task. Lengths differ, so threads take the next task as
/// they come free; tasks share no output, so who runs which cannot change the result.
template <class T, class Body>
void for_each_task(const Device& device, const char* label, const Attention& attention,
                   const Attended& attended, const Body& body) {
  using Space = Kokkos::DefaultHostExecutionSpace;
  const AttentionView<T> view(attention, attended);
  const Index tasks = attention.queries.count() * attention.heads;
  const Index threads = std::min<Index>(Space().concurrency(), tasks);
  const Tensor memory = device.empty(threads, Scratch(nullptr, attention).size);
  std::atomic<Index> next_sequence_head{0};
  // Neighbouring heads share cache lines, so many small tasks go out a sequence at a time.
  const Index run = attention.queries.count() >= 4 * threads ? attention.heads : 1;
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Space>(0, threads), [&](Index thread) {
    const Scratch scratch(&Floats(memory)(thread, 0), attention);
    for (Index first = 0; (first = next_sequence_head.fetch_add(run)) < tasks;)
      for (Index task = first; task < first + run; ++task)
        vectorized([&](auto /*lanes*/) {
          body(HeadTask<T>(view, scratch, task), task / attention.heads);
        });
  });
}

}  // namespace

void attend(const Device& device, const Attention& attention, const Attended& attended) {
  portable::with_storage(attention.q, [&](auto storage) {
    for_each_task<decltype(storage)>(device, "cpu::attend", attention, attended,
                                     [](const auto& task, Index /*sequence*/) { task.forward(); });
  });
}

void attend_backward(const Device& device, const Attention& attention, const Attended& attended,
                     const Tensor& d_output, const AttentionGradients& gradients) {
  Tensor by_sequence;
  if (gradients.d_bias)
    by_sequence = device.zeros(attention.queries.count(), gradients.d_bias.size());
  const Floats d_bias(by_sequence);
  portable::with_storage(attention.q, [&](auto storage) {
    using T = decltype(storage);
    const Matrix<T> dy(d_output), dq(gradients.dq), dk(gradients.dk), dv(gradients.dv);
    for_each_task<T>(device, "cpu::attend_backward", attention, attended,
                     [&](const HeadTask<T>& task, Index sequence) {
                       task.backward(dy, dq, dk, dv, d_bias ? &d_bias(sequence, 0) : nullptr);
                     });
  });
  if (!gradients.d_bias) return;
  fill(device, 0, gradients.d_bias);
  add_column_sums(device, by_sequence, gradients.d_bias);
}

}  // namespace proa::cpu
