#include "model/parameters/gradient_buffers.hpp"

#include <algorithm>

#include "kernels/ops/elementwise.hpp"

namespace proa::model {
namespace {

void assign_views(const WeightStore::Slot& slot, const Tensor& flat) {
  ParameterBuffer& buffer = *slot.buffer;
  buffer.gradient = slot.view(flat);
  for (Index number = 0; number < std::ssize(buffer.parts); ++number) {
    Parameter& part = buffer.parts[number];
    part.gradient = part_of(buffer, buffer.gradient, number);
    const Range updated = part.own.weight.rows;
    part.own.gradient =
        part.sharded
            ? rows_of(part.gradient, {updated.first - part.weight.rows.first, updated.count})
            : part.gradient;
  }
}

}  // namespace

GradientBuffers::GradientBuffers(const WeightStore& weights)
    : grid_(weights.grid()), sharded_(weights.is_sharded()) {
  const Tensor flat = grid_.device.reserve(1, weights.size());
  Index small_end = 0, replicated_end = 0, sequence_parallel_end = 0;
  for (const WeightStore::Slot& slot : weights.slots()) {
    assign_views(slot, flat);
    const ParameterBuffer& buffer = *slot.buffer;
    if (buffer.is_sequence_parallel) sequence_parallel_end = slot.end;
    if (buffer.parts.front().spec.split == Split::none) replicated_end = slot.end;
    if (buffer.is_large())
      large_.push_back({.buffer = &buffer,
                        .padded = slot.padded_view(flat),
                        .first_block = *buffer.blocks.lower_bound(weights.first_block())});
    else
      small_end = slot.end;
  }
  small_ = flat.carve(0, 1, small_end);
  replicated_ = flat.carve(0, 1, replicated_end);
  sequence_parallel_ = flat.carve(0, 1, sequence_parallel_end);
  std::ranges::stable_sort(large_, std::greater(), &LargeGradient::first_block);

  for (const ParameterBuffer& buffer : weights.parameters().buffers()) {
    const Parameter& first = buffer.parts.front();
    if (first.holders.size() == 1) continue;
    const auto slot = std::ranges::find(weights.slots(), &buffer, &WeightStore::Slot::buffer);
    tied_.push_back({&first, first.sharded ? rows_of(buffer.gradient, weights.shard_rows(*slot))
                                           : buffer.gradient});
  }
}

void GradientBuffers::clear() {
  fill(grid_.device, 0, small_);
  for (const LargeGradient& large : large_) large.buffer->gradient_is_unwritten = true;
}

void GradientBuffers::start_reducing(Index block) {
  while (reductions_.size() < large_.size() && large_[reductions_.size()].first_block >= block) {
    const LargeGradient& large = large_[reductions_.size()];
    large.buffer->gradient_to_add_to(grid_.device);  // zeroes it if no micro-batch wrote to it
    reductions_.push_back(sharded_ ? grid_.data.reduce_scatter(large.padded)
                                   : grid_.data.all_reduce(large.padded));
  }
}

void GradientBuffers::finish_reducing() {
  start_reducing(0);
  if (sequence_parallel_.size() > 0) grid_.tensor.all_reduce(sequence_parallel_).wait();
  grid_.data.all_reduce(small_).wait();
  for (parallel::Request& reduction : std::exchange(reductions_, {})) reduction.wait();
  for (const auto& [parameter, rows] : tied_) {
    if (rows) parameter->holders.all_reduce(rows).wait();
    // With three or more stages, each replica may add the terms in a different order, and so round
    // differently.
    if (parameter->holders.size() > 2 && !parameter->sharded) grid_.data.broadcast(rows, 0).wait();
  }
  // The tensor ranks start from equal gradients here, but their data-parallel all-reduces may round
  // differently.
  if (grid_.data.size() > 1) grid_.tensor.broadcast(replicated_, 0).wait();
}

}  // namespace proa::model
