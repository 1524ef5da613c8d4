#include "parallel/parameters.hpp"

#include <algorithm>

#include "kernels/elementwise.hpp"
#include "kernels/hash.hpp"
#include "kernels/random_normal.hpp"

namespace proa {
namespace {

/// Each buffer starts on a boundary of 256 bytes, as cuBLAS prefers.
Index padded_size(const ParameterBuffer& buffer) { return divide_up(buffer.slice_size(), 64) * 64; }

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

const Tensor& ParameterBuffer::settled_gradient(const Device& device) const {
  if (next_write() == Write::replace) fill(device, 0, gradient);
  return gradient;
}

ParameterBuffer& ParameterSet::declare(const std::vector<ParameterSpec>& parts) {
  ParameterBuffer*& buffer = by_name_[parts.front().name];
  if (!buffer) {
    buffer = &buffers_.emplace_back();
    for (const ParameterSpec& spec : parts) {
      const bool vector = spec.shape.size() == 1;
      const Index rows = vector ? 1 : spec.shape.front(), columns = spec.shape.back();
      buffer->parts.push_back(
          {spec,
           {.name = spec.name,
            .vector = vector,
            .whole_rows = rows,
            .whole_columns = columns,
            .rows = spec.split == Split::rows ? share(rows) : Range{0, rows},
            .columns = spec.split == Split::columns ? share(columns) : Range{0, columns}}});
    }
    for (Parameter& part : buffer->parts) all_.push_back(&part);
  }
  buffer->blocks.insert(block_);
  return *buffer;
}

void ParameterSet::allocate(const Grid& grid, const std::vector<Range>& stages, Element precision) {
  std::vector<ParameterBuffer*> held;
  std::map<std::vector<int>, Communicator> groups;
  std::vector<std::pair<ParameterBuffer*, Communicator>> tied;
  int turn = 0;
  for (ParameterBuffer& buffer : buffers_) {
    const std::vector<int> holders = stages_of(buffer, stages);
    const bool here = std::ranges::count(holders, grid.pipeline.rank()) > 0;
    if (here) held.push_back(&buffer);
    if (holders.size() > 1) {
      if (!groups.contains(holders))
        groups[holders] = grid.pipeline.split(here ? 0 : 1 + grid.pipeline.rank());
      if (here) tied.emplace_back(&buffer, groups[holders]);
    }
    for (Parameter& part : buffer.parts) {
      const bool split = part.spec.split != Split::none;
      // The data ranks take turns, which spreads the writing of checkpoints.
      const bool has_turn = turn++ % grid.data.size() == grid.data.rank();
      part.weight.owned =
          has_turn && holders.front() == grid.pipeline.rank() && (split || tensor_.first());
      part.weight.copies =
          static_cast<int>(holders.size()) * grid.data.size() * (split ? 1 : tensor_.size);
    }
  }
  std::ranges::stable_sort(held, {}, [](const ParameterBuffer* buffer) {
    return std::pair(buffer->multiplies, buffer->parts[0].spec.split != Split::none);
  });
  place(grid, held, precision);
  for (const auto& [buffer, group] : tied) ties_.push_back({buffer->gradient, group});
}

void ParameterSet::place(const Grid& grid, const std::vector<ParameterBuffer*>& held,
                         Element precision) {
  Index total = 0, plain = 0, unsplit = 0;
  for (const ParameterBuffer* buffer : held) {
    total += padded_size(*buffer);
    if (buffer->parts[0].spec.split == Split::none) unsplit = total;
    if (!buffer->multiplies) plain = total;
  }
  const Tensor values = grid.device.reserve(1, total);
  gradients_ = grid.device.reserve(1, total);
  plain_gradients_ = gradients_.carve(0, 1, plain);
  unsplit_gradients_ = gradients_.carve(0, 1, unsplit);

  Index offset = 0;
  for (ParameterBuffer* buffer : held) {
    const ShardedTensor& slice = buffer->slice();
    const Index parts = std::ssize(buffer->parts);
    const Index rows = slice.vector ? 1 : parts * slice.rows.count;
    const Index columns = (slice.vector ? parts : 1) * slice.columns.count;
    buffer->value = values.carve(offset, rows, columns);
    buffer->gradient = gradients_.carve(offset, rows, columns);
    if (buffer->multiplies)
      buffer->working =
          precision == Element::f32 ? buffer->value : grid.device.reserve(rows, columns, precision);
    Index first = 0;
    for (Parameter& part : buffer->parts) {
      part.weight.local = buffer->value.carve(first, slice.rows.count, slice.columns.count);
      part.gradient = buffer->gradient.carve(first, slice.rows.count, slice.columns.count);
      if (buffer->working.type() != Element::f32)
        part.narrow_weight = buffer->working.carve(first, slice.rows.count, slice.columns.count);
      first += slice.slice_size();
    }
    offset += padded_size(*buffer);
  }
}

void ParameterSet::initialize(const Device& device, Index seed) {
  for (const Parameter* parameter : held()) {
    const Initial& initial = parameter->spec.initial;
    const ShardedTensor& weight = parameter->weight;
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
  refresh(device);
}

void ParameterSet::refresh(const Device& device) {
  for (const ParameterBuffer& buffer : buffers_)
    if (buffer.working && buffer.working.type() != Element::f32)
      copy(device, buffer.value, buffer.working);
}

void ParameterSet::clear_gradients(const Device& device) {
  fill(device, 0, plain_gradients_);
  for (const ParameterBuffer& buffer : buffers_) buffer.gradient_is_stale = bool(buffer.working);
}

void ParameterSet::reduce_gradients(const Grid& grid) {
  for (const ParameterBuffer& buffer : buffers_) buffer.settled_gradient(grid.device);
  grid.data.sum(gradients_).wait();
  for (const Tie& tie : ties_) {
    tie.stages.sum(tie.gradient).wait();
    // Three terms have more than one order, and each replica's ranks may choose another.
    if (tie.stages.size() > 2) grid.data.broadcast(tie.gradient, 0).wait();
  }
  // Tensor ranks start from equal gradients here, but their sums may round in different orders.
  if (grid.data.size() > 1) grid.tensor.broadcast(unsplit_gradients_, 0).wait();
}

std::vector<Parameter*> ParameterSet::held() const {
  std::vector<Parameter*> found;
  std::ranges::copy_if(all_, std::back_inserter(found),
                       [](const Parameter* parameter) { return bool(parameter->gradient); });
  return found;
}

std::vector<ShardedTensor> ParameterSet::weights() const {
  std::vector<ShardedTensor> found;
  for (const Parameter* parameter : all_) found.push_back(parameter->weight);
  return found;
}

Index ParameterSet::whole_size() const {
  Index total = 0;
  for (const ParameterBuffer& buffer : buffers_) total += buffer.whole_size();
  return total;
}

std::vector<double> square_sums(const Device& device, const std::vector<Tensor>& tensors) {
  const Tensor sums = device.empty(std::ssize(tensors), 1);
  for (Index i = 0; i < sums.rows(); ++i) sum_squares(device, tensors[i], sums.row_range(i, 1));
  const std::vector<float> values = device.download(sums);
  return {values.begin(), values.end()};
}

}  // namespace proa
