#include "model/parameters/weight_store.hpp"

#include <algorithm>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/random_normal.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::model {

namespace {

/// A buffer of matrices stacks them, and a buffer of vectors lays them end to end in one row.
Index rows_in(const ParameterBuffer& buffer) {
  if (buffer.slice().vector) return 1;
  Index rows = 0;
  for (const Parameter& part : buffer.parts) rows += part.weight.rows.count;
  return rows;
}

Index columns_in(const ParameterBuffer& buffer) {
  return buffer.slice().vector ? buffer.slice_size() : buffer.slice().columns.count;
}

std::vector<int> stages_of(const ParameterBuffer& buffer, const std::vector<Range>& stages) {
  std::vector<int> holders;
  for (const Index block : buffer.blocks) {
    const auto stage = std::ranges::upper_bound(stages, block, {}, &Range::first) - stages.begin();
    if (holders.empty() || holders.back() != stage - 1)
      holders.push_back(static_cast<int>(stage - 1));
  }
  return holders;
}

}  // namespace

Tensor part_of(const ParameterBuffer& buffer, const Tensor& whole, Index part) {
  Index offset = 0;
  for (Index earlier = 0; earlier < part; ++earlier)
    offset += buffer.parts[earlier].weight.slice_size();
  const parallel::ShardedTensor& slice = buffer.parts[part].weight;
  return whole.carve(offset, slice.rows.count, slice.columns.count);
}

Tensor WeightStore::Slot::view(const Tensor& flat) const {
  return flat.carve(offset, rows_in(*buffer), columns_in(*buffer));
}

Tensor WeightStore::Slot::padded_view(const Tensor& flat) const {
  return flat.carve(offset, padded_rows, columns_in(*buffer));
}

WeightStore::WeightStore(ParameterSet& parameters, const parallel::Grid& grid,
                         const std::vector<Range>& stages, DType precision, bool shards_optimizer)
    : parameters_(parameters),
      grid_(grid),
      sharded_(shards_optimizer && grid.data.size() > 1),
      first_block_(stages[grid.pipeline.rank()].first) {
  std::vector<ParameterBuffer*> held = assign_owners(stages);
  // Buffers whose gradients are reduced alike lie together, so one collective serves them all.
  std::ranges::stable_sort(held, {}, [](const ParameterBuffer* buffer) {
    return std::tuple(buffer->is_large(), buffer->parts[0].spec.split != Split::none,
                      !buffer->is_sequence_parallel);
  });
  allocate(held, precision);
  for (Parameter* parameter : parameters.all())
    if (parameter->sharded) parameter->own.weight.copies /= grid.data.size();
  for (const Slot& slot : slots_)
    if (sharded_ && slot.buffer->is_large()) assign_shard(slot);
}

std::vector<ParameterBuffer*> WeightStore::assign_owners(const std::vector<Range>& stages) {
  const int stage = grid_.pipeline.rank();
  std::vector<ParameterBuffer*> held;
  std::map<std::vector<int>, parallel::Communicator> groups;
  int turn = 0;
  for (ParameterBuffer& buffer : parameters_.buffers()) {
    const std::vector<int> holders = stages_of(buffer, stages);
    const bool is_held = std::ranges::count(holders, stage) > 0;
    if (is_held) held.push_back(&buffer);
    if (holders.size() > 1 && !groups.contains(holders))
      groups[holders] = grid_.pipeline.split(is_held ? 0 : 1 + stage);
    for (Parameter& part : buffer.parts) {
      const bool is_split = part.spec.split != Split::none;
      // The data ranks take turns as owners, which spreads the writing of checkpoints.
      const bool has_turn = turn++ % grid_.data.size() == grid_.data.rank();
      part.weight.owned =
          has_turn && holders.front() == stage && (is_split || grid_.tensor.rank() == 0);
      part.weight.copies = static_cast<int>(holders.size()) * grid_.data.size() *
                           (is_split ? 1 : grid_.tensor.size());
      part.sharded = sharded_ && buffer.is_large();
      if (holders.size() > 1) part.holders = groups[holders];
      part.own.weight = part.weight;
    }
  }
  return held;
}

void WeightStore::allocate(const std::vector<ParameterBuffer*>& held, DType precision) {
  constexpr Index alignment = 64;  // 256 bytes, as cuBLAS prefers
  Index size = 0;
  for (ParameterBuffer* buffer : held) {
    const Index shards = buffer->parts.front().sharded ? grid_.data.size() : 1;
    const Index padded_rows = divide_up(rows_in(*buffer), shards) * shards;
    const Index end = size + divide_up(padded_rows * columns_in(*buffer), alignment) * alignment;
    slots_.push_back({.buffer = buffer, .offset = size, .padded_rows = padded_rows, .end = end});
    size = end;
  }
  values_ = grid_.device.reserve(1, size);

  for (const Slot& slot : slots_) {
    ParameterBuffer& buffer = *slot.buffer;
    buffer.value = slot.view(values_);
    const bool is_read_by_matmul = buffer.is_matmul_weight || buffer.is_linear_bias;
    const bool has_cast_copy = is_read_by_matmul && precision != DType::f32;
    if (has_cast_copy)
      buffer.cast_value = grid_.device.reserve(rows_in(buffer), columns_in(buffer), precision);
    else if (is_read_by_matmul)
      buffer.cast_value = buffer.value;
    for (Index number = 0; number < std::ssize(buffer.parts); ++number) {
      Parameter& part = buffer.parts[number];
      part.weight.local = part_of(buffer, buffer.value, number);
      part.own.weight = part.weight;
      if (has_cast_copy) part.own.cast_weight = part_of(buffer, buffer.cast_value, number);
    }
  }
}

Range WeightStore::shard_rows(const Slot& slot) const {
  const Range padded = even_share(slot.padded_rows, grid_.data.size(), grid_.data.rank());
  return overlap(padded, {0, rows_in(*slot.buffer)});
}

void WeightStore::assign_shard(const Slot& slot) const {
  const Range shard = shard_rows(slot);
  Index part_start = 0;
  for (Parameter& part : slot.buffer->parts) {
    Range rows = overlap(shard, {part_start, part.weight.rows.count});
    rows.first -= part_start;
    part_start += part.weight.rows.count;
    parallel::ShardedTensor& weight = part.own.weight;
    weight.rows = {part.weight.rows.first + rows.first, rows.count};
    weight.local = rows_of(part.weight.local, rows);
    weight.owned = weight.local && part.holders.rank() == 0 &&
                   (part.spec.split != Split::none || grid_.tensor.rank() == 0);
    part.own.cast_weight = {};
  }
}

void WeightStore::initialize(Index seed) {
  const Device& device = grid_.device;
  for (const Parameter* parameter : parameters_.held()) {
    const Initializer& initial = parameter->spec.initial;
    const parallel::ShardedTensor& weight = parameter->weight;
    if (initial.deviation > 0)
      fill_normal(device, derive(derive(seed, "weights"), weight.name),
                  static_cast<float>(initial.deviation),
                  weight.rows.first * weight.whole_columns + weight.columns.first,
                  weight.whole_columns, weight.local);
    else if (!initial.values.empty())
      device.copy_from_host(weight.slice_of(initial.values).data(), weight.local);
    else
      fill(device, initial.constant, weight.local);
  }
  refresh_casts();
}

void WeightStore::refresh_casts() {
  std::vector<Cast> casts;
  for (const ParameterBuffer& buffer : parameters_.buffers())
    if (buffer.cast_value && buffer.cast_value.type() != DType::f32)
      casts.push_back({buffer.value, buffer.cast_value});
  cast_all(grid_.device, casts);
}

void WeightStore::all_gather_updates() {
  if (!sharded_) return;
  std::vector<parallel::Request> gathers;
  for (const Slot& slot : slots_)
    if (slot.buffer->is_large())
      gathers.push_back(grid_.data.all_gather(slot.padded_view(values_)));
  for (parallel::Request& gather : gathers) gather.wait();
  refresh_casts();
}

}  // namespace proa::model
