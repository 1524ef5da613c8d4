// What the attention kernels share: tiles of 16-bit values in shared memory, and their products on
// the tensor cores. `Gpu` supplies the instructions: the real ones (`cuda/instructions.cuh`), or an
// emulation in the tests.
//
// A block of four warps owns 64 rows, 16 to a warp, and the other side's rows stream past it.
#pragma once

#include "kernels/portable/attention_view.hpp"
#include "kernels/portable/functions.hpp"

#ifdef __CUDACC__
#define PROA_DEVICE __device__ __forceinline__
#define PROA_UNROLL _Pragma("unroll")
#else
#define PROA_DEVICE inline
#define PROA_UNROLL
#endif

namespace proa::cuda {

using portable::AttentionView;
using portable::MaskRow;
using portable::Matrix;

constexpr int block_threads = 128;
constexpr int own_rows = 64;
constexpr float log2_e = 1.44269504F;

/// The padding sends the eight rows of a matrix load to different banks.
template <int Rows, int Width>
struct alignas(16) Tile {
  std::uint16_t values[Rows][Width + 8];
};

/// A warp's 16 x Columns fp32 sums, as the tensor cores lay them out. `at[n][i]` is in row
/// `Lane::row(i / 2)` and column `Lane::column(n, i)`.
template <int Columns>
struct Sums {
  static constexpr int groups = Columns / 8;
  float at[groups][4] = {};

  template <class Body>
  PROA_DEVICE void each(const Body& body) {
    PROA_UNROLL
    for (int n = 0; n < groups; ++n) {
      PROA_UNROLL
      for (int i = 0; i < 4; ++i) body(n, i, at[n][i]);
    }
  }
};

/// A thread's place in its block.
struct Lane {
  int thread;

  PROA_DEVICE int number() const { return thread & 31; }
  PROA_DEVICE int warp_row() const { return (thread >> 5) * 16; }
  PROA_DEVICE int row(int half) const { return warp_row() + (number() >> 2) + 8 * half; }
  PROA_DEVICE int column(int n, int i) const { return 8 * n + 2 * (thread & 3) + (i & 1); }
  /// Four lanes share each row. This is the one that writes what they all know.
  PROA_DEVICE bool leads_row() const { return (thread & 3) == 0; }
};

/// Some rows of one sequence, in one head's columns.
struct Rows {
  int first, count;

  PROA_DEVICE Rows from(int skipped) const { return {first + skipped, count - skipped}; }
};

/// The sequence, head and tile that a block works on.
struct Task {
  template <class T>
  PROA_DEVICE Task(const AttentionView<T>& a, int tiles, int block)
      : tile(block % tiles),
        head(block / tiles % static_cast<int>(a.heads)),
        sequence(block / tiles / static_cast<int>(a.heads)),
        head_size(static_cast<int>(a.head_size)),
        queries{a.query_spans(sequence, 0), a.query_spans(sequence, 1)},
        keys{a.key_spans(sequence, 0), a.key_spans(sequence, 1)},
        first_position(a.positions[queries.first]) {}

  PROA_DEVICE int first_column() const { return head * head_size; }
  PROA_DEVICE int own_start() const { return tile * own_rows; }

  int tile, head, sequence, head_size;
  Rows queries, keys;
  /// Of the first query. It is above zero only in a decoding step.
  int first_position;
};

/// The operations of one thread. Heads narrower than `Width` are filled up with zeros.
template <class Gpu, class T, int Width>
struct TileWork {
  Lane lane;
  Task task;

  /// Starts a copy. Rows past the sequence's end become zeros.
  template <int Height>
  PROA_DEVICE void fetch(const Matrix<T>& from, Rows rows, Tile<Height, Width>& to) const {
    constexpr int chunks = Width / 8;
    static_assert(Height * chunks % block_threads == 0);
    PROA_UNROLL
    for (int round = 0; round < Height * chunks / block_threads; ++round) {
      const int chunk = round * block_threads + lane.thread;
      const int r = chunk / chunks, c = chunk % chunks * 8;
      const bool present = r < rows.count && c < task.head_size;
      Gpu::template start_copy<16>(
          &to.values[r][c],
          &from(present ? rows.first + r : 0, present ? task.first_column() + c : 0), present);
    }
  }

  /// Starts a copy of the bias for `block_threads` offsets, from `least_offset` up.
  PROA_DEVICE void fetch_bias(const AttentionView<T>& a, int least_offset, float* to) const {
    if (!a.bias) return;
    const Index column = a.centre + least_offset + lane.thread;
    const bool present = column >= 0 && column <= 2 * a.centre;
    Gpu::template start_copy<4>(to + lane.thread, &a.bias(task.head, present ? column : 0),
                                present);
  }

  /// The warp's rows of `own` times the transpose of `other`.
  template <int Height>
  PROA_DEVICE Sums<Height> dots(const Tile<own_rows, Width>& own,
                                const Tile<Height, Width>& other) const {
    const int l = lane.number();
    Sums<Height> sums;
    PROA_UNROLL
    for (int k = 0; k < Width; k += 16) {
      std::uint32_t left[4], right[4];
      Gpu::load_matrices(&own.values[lane.warp_row() + (l & 15)][k + (l >> 4) * 8], left);
      PROA_UNROLL
      for (int n = 0; n < Height / 8; n += 2) {
        Gpu::load_matrices(&other.values[8 * n + (l & 7) + (l >> 4) * 8][k + (l & 8)], right);
        Gpu::multiply_add(T{}, left, right[0], right[1], sums.at[n]);
        Gpu::multiply_add(T{}, left, right[2], right[3], sums.at[n + 1]);
      }
    }
    return sums;
  }

  /// total += weights other. Two groups of sums are laid out just as one left factor is.
  template <int Height>
  PROA_DEVICE void add_mixed(const Sums<Height>& weights, const Tile<Height, Width>& other,
                             Sums<Width>& total) const {
    const int l = lane.number();
    PROA_UNROLL
    for (int k = 0; k < Height / 8; k += 2) {
      std::uint32_t left[4], right[4];
      PROA_UNROLL
      for (int part = 0; part < 4; ++part)
        left[part] = Gpu::narrow(T{}, weights.at[k + part / 2][part % 2 * 2],
                                 weights.at[k + part / 2][part % 2 * 2 + 1]);
      PROA_UNROLL
      for (int n = 0; n < Width / 8; n += 2) {
        Gpu::load_transposed(&other.values[8 * k + (l & 15)][8 * n + (l >> 4) * 8], right);
        Gpu::multiply_add(T{}, left, right[0], right[1], total.at[n]);
        Gpu::multiply_add(T{}, left, right[2], right[3], total.at[n + 1]);
      }
    }
  }

  /// Writes this lane's part of its upper (0) or lower (1) row.
  PROA_DEVICE void store(const Sums<Width>& sums, int half, float factor, Rows rows,
                         const Matrix<T>& to) const {
    if (lane.row(half) >= rows.count) return;
    T* row = &to(rows.first + lane.row(half), task.first_column());
    PROA_UNROLL
    for (int n = 0; n < Width / 8; ++n)
      if (8 * n < task.head_size)
        Gpu::store_pair(row + lane.column(n, 0), Gpu::narrow(T{}, factor * sums.at[n][2 * half],
                                                             factor * sums.at[n][2 * half + 1]));
  }

  PROA_DEVICE static float row_sum(float part) {
    part += Gpu::from_lane_xor(part, 1);
    return part + Gpu::from_lane_xor(part, 2);
  }

  PROA_DEVICE static float row_max(float part) {
    part = fmaxf(part, Gpu::from_lane_xor(part, 1));
    return fmaxf(part, Gpu::from_lane_xor(part, 2));
  }

  /// Calls `use(start, buffer)` for each `Step` rows from `first` to `end`, while the copies that
  /// `fetch_at(start, buffer)` starts for the next are under way.
  template <int Step, class Fetch, class Use>
  PROA_DEVICE static void stream(int first, int end, const Fetch& fetch_at, const Use& use) {
    if (first < end) fetch_at(first, 0);
    for (int start = first, buffer = 0; start < end; start += Step, buffer ^= 1) {
      // One barrier does both: this buffer has arrived, and all are done with the other.
      Gpu::finish_copies();
      Gpu::barrier();
      if (start + Step < end) fetch_at(start + Step, buffer ^ 1);
      use(start, buffer);
    }
    Gpu::finish_copies();
  }
};

}  // namespace proa::cuda
