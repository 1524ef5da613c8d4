// The embedding lookup and its gradient.
//
// Backward walks the tokens in order of id. A common word, or one of BERT's two segments, makes a
// run of thousands of equal ids, which would take one warp far too long. So runs are cut at every
// 32nd place. The first piece of a run is added to the table directly. Each later piece is summed
// into a scratch row, and a second kernel adds a run's scratch rows to the table, in order.
#include "kernels/cuda/for_each_pack.cuh"
#include "kernels/ops/cuda_twins.hpp"

namespace proa::cuda {
namespace {

constexpr int piece_length = warp_size;
constexpr int warps = 8;
constexpr int strip_width = warp_size * pack_size;

/// The rows of the table that this rank holds.
template <class T>
struct TableShardOf {
  TableShardOf(const Tensor& table, Index first_held_id)
      : values(table),
        first_id(static_cast<int>(first_held_id)),
        rows(static_cast<int>(table.rows())),
        width(static_cast<int>(table.columns())) {}

  PROA_DEVICE bool holds(int id) const { return id >= first_id && id - first_id < rows; }

  Matrix<T> values;
  int first_id, rows, width;
};

/// A table's gradient is always fp32.
using TableShard = TableShardOf<float>;

template <class T>
struct AddEmbeddingRows {
  static constexpr int summed = 0;

  struct Loaded {
    Pack<float> sum;
    Pack<T> embedding;
  };

  PROA_DEVICE Loaded load(int token, int column) const {
    const int id = ids[token];
    return {load_pack(x, token, column),
            table.holds(id) ? load_pack(table.values, id - table.first_id, column) : Pack<T>{}};
  }

  PROA_DEVICE void store(int token, int column, const Loaded& loaded, Values<>* /*sums*/) const {
    store_pack(x, token, column, loaded.sum.values() + loaded.embedding.values());
  }

  TableShardOf<T> table;
  Integers ids;
  Floats x;
};

struct SortedTokens {
  Integers ids, order;
  int count;

  /// Ids are never negative, so places outside the list belong to no run.
  PROA_DEVICE int id_at(int place) const {
    return place >= 0 && place < count ? ids[order[place]] : -1;
  }
};

/// `sum` plus one pack from each of the rows `row_of(0)` to `row_of(count - 1)`.
template <class RowOf>
PROA_DEVICE Values<> add_rows(Values<> sum, const Floats& from, int column, int count,
                              const RowOf& row_of) {
  constexpr int in_flight = 4;
#pragma unroll 1
  for (int first = 0; first < count; first += in_flight) {
    Pack<float> loaded[in_flight] = {};
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      if (first + i < count) loaded[i] = load_pack(from, row_of(first + i), column);
#pragma unroll
    for (const Pack<float>& pack : loaded) sum = sum + pack.values();
  }
  return sum;
}

/// There is a warp for each place in the order. Those at which a piece starts sum that piece.
__global__ void __launch_bounds__(warps* warp_size)
    sum_pieces_kernel(const SortedTokens tokens, const Floats dx, const TableShard d_table,
                      const Floats scratch) {
  const int place = block_index() * warps + warp_index();
  const int id = tokens.id_at(place);
  const bool starts_run = tokens.id_at(place - 1) != id;
  if (id < 0 || !d_table.holds(id) || (!starts_run && place % piece_length != 0)) return;

  const bool is_in_piece = lane_index() < piece_length - place % piece_length &&
                           tokens.id_at(place + lane_index()) == id;
  const int length = __popc(__ballot_sync(whole_warp, is_in_piece));
  float* target =
      starts_run ? &d_table.values(id - d_table.first_id, 0) : &scratch(place / piece_length, 0);
  for (int column = lane_index() * pack_size; column < d_table.width; column += strip_width) {
    const Pack<float> before = starts_run ? Pack<float>::load(target + column) : Pack<float>{};
    const Values<> sum = add_rows(before.values(), dx, column, length,
                                  [&](int i) { return tokens.order[place + i]; });
    Pack<float>::of(sum).store(target + column);
  }
}

/// There is a warp for each scratch row and strip of columns. Those of a run's first scratch row
/// add up all its rows.
__global__ void __launch_bounds__(warps* warp_size)
    add_scratch_rows_kernel(const SortedTokens tokens, const Floats scratch,
                            const TableShard d_table) {
  const int strips = (d_table.width + strip_width - 1) / strip_width;
  const int task = block_index() * warps + warp_index();
  const int first_row = task / strips, place = first_row * piece_length;
  const int id = tokens.id_at(place);
  const bool is_first_scratch_row =
      tokens.id_at(place - 1) == id && tokens.id_at(place - piece_length - 1) != id;
  if (id < 0 || !d_table.holds(id) || !is_first_scratch_row) return;

  int count = 0;
  for (int found = warp_size; found == warp_size; count += found) {
    const bool continues = tokens.id_at(place + (count + lane_index()) * piece_length) == id;
    found = __popc(__ballot_sync(whole_warp, continues));
  }
  const int row = id - d_table.first_id;
  const int column = task % strips * strip_width + lane_index() * pack_size;
  if (column >= d_table.width) return;
  const Values<> before = load_pack(d_table.values, row, column).values();
  store_pack(d_table.values, row, column,
             add_rows(before, scratch, column, count, [&](int i) { return first_row + i; }));
}

}  // namespace

bool add_embedding_rows(const Device& device, const Tensor& table, Index first_id,
                        const Lookup& lookup, const Tensor& x) {
  if (!takes_packs(device, {table, x})) return false;
  with_storage(table, [&](auto storage) {
    const AddEmbeddingRows<decltype(storage)> operation{
        {table, first_id}, Integers(lookup.ids), Floats(x)};
    for_each_pack(device, "add_table_rows", x.rows(), x.columns(), operation);
  });
  return true;
}

bool add_embedding_rows_backward(const Device& device, const Tensor& dx, Index first_id,
                                 const Lookup& lookup, const Tensor& d_table) {
  if (!takes_packs(device, {dx, d_table})) return false;
  const SortedTokens tokens{Integers(lookup.ids), Integers(lookup.order),
                            static_cast<int>(dx.rows())};
  const TableShard table(d_table, first_id);
  const Tensor scratch = device.empty(divide_up(tokens.count, piece_length), table.width);
  launch(device, "sum_pieces", sum_pieces_kernel,
         {divide_up(tokens.count, warps), warps * warp_size}, tokens, Floats(dx), table,
         Floats(scratch));
  const Index tasks = scratch.rows() * divide_up(table.width, strip_width);
  launch(device, "add_scratch_rows", add_scratch_rows_kernel,
         {divide_up(tasks, warps), warps * warp_size}, tokens, Floats(scratch), table);
  return true;
}

}  // namespace proa::cuda
