#include "model/parameters/weight_store.hpp"

#include <algorithm>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/random_normal.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::model {

WeightStore::WeightStore(ParameterSet& parameters, const parallel::Grid& grid,
                         const Placement& placement, DType precision)
    : parameters_(parameters),
      grid_(grid),
      layout_(placement.layout),
      precision_(precision),
      gathers_(grid) {
  assign_owners(placement.cut);
  buckets_ = fill_buckets(held_, layout_.bucket_bytes(grid.data.size()));
  allocate();
}

void WeightStore::assign_owners(const PipelineCut& cut) {
  const int stage = grid_.pipeline.rank();
  std::map<std::set<int>, parallel::Communicator> groups;
  int turn = 0;
  for (ParameterBuffer& buffer : parameters_.buffers()) {
    std::set<int> holders;
    for (const Index block : buffer.blocks) holders.insert(cut.stage_of(block));
    const bool is_held = holders.contains(stage);
    if (holders.size() > 1 && !groups.contains(holders))
      groups[holders] = grid_.pipeline.split(is_held ? 0 : 1 + stage);
    for (Parameter& part : buffer.parts) {
      const bool is_split = part.spec.split != Split::none;
      part.is_held = is_held;
      part.sharded = is_sharded() && buffer.is_large();
      if (holders.size() > 1) part.holders = groups[holders];
      // The data ranks take turns as owners of what they all have, which spreads the work.
      const bool has_turn = turn++ % grid_.data.size() == grid_.data.rank();
      const bool is_first_copy =
          *holders.begin() == stage && (is_split || grid_.tensor.rank() == 0);
      const int copies = static_cast<int>(holders.size()) * (is_split ? 1 : grid_.tensor.size());
      part.weight.owned = has_turn && is_first_copy;
      part.weight.copies = copies * grid_.data.size();
      part.own.weight = part.weight;
      if (!part.sharded) continue;
      part.own.weight.owned = is_first_copy;
      part.own.weight.copies = copies;
    }
    if (is_held) hold(buffer, cut);
  }
}

void WeightStore::hold(ParameterBuffer& buffer, const PipelineCut& cut) {
  const int stage = grid_.pipeline.rank();
  const Index first_block =
      *std::ranges::find(buffer.blocks, stage, [&](Index block) { return cut.stage_of(block); });
  const auto is_earlier = [&](Range chunk) { return chunk.end() <= first_block; };
  const parallel::Position shard =
      buffer.parts.front().sharded ? grid_.data.position() : parallel::Position();
  const Index padded_rows = divide_up(buffer.rows(), shard.size) * shard.size;
  const Range own_rows =
      overlap(even_share(padded_rows, shard.size, shard.rank), {0, buffer.rows()});
  held_.push_back({.buffer = &buffer,
                   .first_block = first_block,
                   .chunk = std::ranges::count_if(cut.chunks_of(stage), is_earlier),
                   .padded_rows = padded_rows,
                   .own_rows = own_rows});
  Index part_start = 0;
  for (Parameter& part : buffer.parts) {
    if (!part.sharded) continue;
    const Range rows = overlap(own_rows, {part_start, part.weight.rows.count});
    part.own.weight.rows = {part.weight.rows.first + rows.first - part_start, rows.count};
    part.own.weight.owned = part.own.weight.owned && rows.count > 0;
    part_start += part.weight.rows.count;
  }
}

bool WeightStore::keeps_only_own_master(const HeldBuffer& held) const {
  return held.buffer->parts.front().sharded && precision_ != DType::f32;
}

void WeightStore::allocate() {
  const auto master_rows = [&](const HeldBuffer& held) {
    return keeps_only_own_master(held) ? held.own_rows.count : held.padded_rows;
  };
  Index size = 0;
  for (const HeldBuffer& held : held_)
    size += aligned_size(master_rows(held), held.buffer->columns());
  masters_ = grid_.device.reserve(1, size);

  std::map<const ParameterBuffer*, Tensor> padded;
  Index offset = 0;
  for (const HeldBuffer& held : held_) {
    const Index rows = master_rows(held), columns = held.buffer->columns();
    padded[held.buffer] = assign_views(held, masters_.carve(offset, rows, columns));
    offset += aligned_size(rows, columns);
  }
  if (!is_sharded()) return;
  for (const Bucket& bucket : buckets_) {
    std::vector<Tensor> tensors;
    for (const HeldBuffer& held : bucket) tensors.push_back(padded[held.buffer]);
    gathers_.add(bucket, std::move(tensors));
  }
}

Tensor WeightStore::assign_views(const HeldBuffer& held, const Tensor& master) const {
  ParameterBuffer& buffer = *held.buffer;
  const Range all_rows{0, buffer.rows()};
  const bool is_read_in_precision = buffer.is_large() || buffer.is_linear_bias;
  const bool has_cast_copy = is_read_in_precision && precision_ != DType::f32;
  Tensor padded =
      has_cast_copy ? grid_.device.reserve(held.padded_rows, buffer.columns(), precision_) : master;
  if (is_read_in_precision) buffer.cast_value = rows_of(padded, all_rows);
  if (!keeps_only_own_master(held)) buffer.value = rows_of(master, all_rows);

  const Tensor own_master = buffer.value ? rows_of(master, held.own_rows) : master;
  const std::vector<Tensor> own = split_into_parts(buffer, own_master, held.own_rows);
  const std::vector<Tensor> own_casts =
      split_into_parts(buffer, rows_of(padded, held.own_rows), held.own_rows);
  for (std::size_t i = 0; i < buffer.parts.size(); ++i) {
    Parameter& part = buffer.parts[i];
    part.own.weight.local = own[i];
    if (!part.sharded) part.weight.local = own[i];
    if (has_cast_copy) part.own.cast_weight = own_casts[i];
  }
  return padded;
}

void WeightStore::initialize(Index seed) {
  const Device& device = grid_.device;
  for (const Parameter* parameter : parameters_.held()) {
    const Initializer& initial = parameter->spec.initial;
    const parallel::ShardedTensor& weight = parameter->own.weight;
    if (!weight.local) continue;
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
  refresh_from_masters();
}

void WeightStore::refresh_from_masters() {
  refresh_casts();
  gathers_.mark_stale();
  gathers_.finish();
}

void WeightStore::refresh_casts() {
  std::vector<Cast> casts;
  for (const Parameter* parameter : parameters_.all())
    if (parameter->own.cast_weight)
      casts.push_back({parameter->own.weight.local, parameter->own.cast_weight});
  cast_all(grid_.device, casts);
}

}  // namespace proa::model
