#include "parallel/parameters.hpp"

#include <algorithm>

#include "kernels/elementwise.hpp"
#include "kernels/hash.hpp"
#include "kernels/random_normal.hpp"

namespace proa {
namespace {

/// Rows and columns, of which a buffer of vectors has one row.
std::pair<Index, Index> shape_of(const ParameterBuffer& buffer) {
  const ShardedTensor& slice = buffer.slice();
  const Index parts = std::ssize(buffer.parts);
  return {slice.vector ? 1 : parts * slice.rows.count,
          (slice.vector ? parts : 1) * slice.columns.count};
}

void view_parts(ParameterBuffer& buffer) {
  const ShardedTensor& slice = buffer.slice();
  Index first = 0;
  for (Parameter& part : buffer.parts) {
    const auto view = [&](const Tensor& whole) {
      return whole.carve(first, slice.rows.count, slice.columns.count);
    };
    part.weight.local = view(buffer.value);
    part.gradient = view(buffer.gradient);
    part.own = {part.weight, part.gradient,
                buffer.working.type() == Element::f32 ? Tensor() : view(buffer.working)};
    first += slice.slice_size();
  }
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

void ParameterSet::allocate(const Grid& grid, const std::vector<Range>& stages, Element precision,
                            bool sharded) {
  sharded_ = sharded && grid.data.size() > 1;
  std::vector<ParameterBuffer*> held;
  std::map<std::vector<int>, Communicator> groups;
  int turn = 0;
  for (ParameterBuffer& buffer : buffers_) {
    const std::vector<int> holders = stages_of(buffer, stages);
    const bool here = std::ranges::count(holders, grid.pipeline.rank()) > 0;
    if (here) held.push_back(&buffer);
    if (holders.size() > 1 && !groups.contains(holders))
      groups[holders] = grid.pipeline.split(here ? 0 : 1 + grid.pipeline.rank());
    for (Parameter& part : buffer.parts) {
      const bool split = part.spec.split != Split::none;
      // The data ranks take turns, which spreads the writing of checkpoints.
      const bool has_turn = turn++ % grid.data.size() == grid.data.rank();
      part.weight.owned =
          has_turn && holders.front() == grid.pipeline.rank() && (split || tensor_.first());
      part.weight.copies =
          static_cast<int>(holders.size()) * grid.data.size() * (split ? 1 : tensor_.size);
      part.sharded = sharded_ && buffer.is_large();
      if (holders.size() > 1) part.holders = groups[holders];
      part.own.weight = part.weight;
    }
  }
  std::ranges::stable_sort(held, {}, [](const ParameterBuffer* buffer) {
    return std::tuple(buffer->is_large(), buffer->parts[0].spec.split != Split::none,
                      !buffer->sees_some_tokens);
  });
  place(grid, held, precision);
  for (Parameter* part : all_)
    if (part->sharded) part->own.weight.copies /= grid.data.size();
  for (Large& large : large_) {
    large.first_block = *large.buffer->blocks.lower_bound(stages[grid.pipeline.rank()].first);
    if (sharded_) assign_rows(grid, large);
  }
  std::ranges::stable_sort(large_, std::greater(), &Large::first_block);
}

void ParameterSet::place(const Grid& grid, const std::vector<ParameterBuffer*>& held,
                         Element precision) {
  const auto filled_rows = [&](const ParameterBuffer& buffer) {
    const Index multiple = buffer.parts.front().sharded ? grid.data.size() : 1;
    return divide_up(shape_of(buffer).first, multiple) * multiple;
  };
  // Each buffer starts on a boundary of 256 bytes, as cuBLAS prefers.
  const auto room = [&](const ParameterBuffer& buffer) {
    return divide_up(filled_rows(buffer) * shape_of(buffer).second, 64) * 64;
  };
  Index total = 0, small = 0, unsplit = 0, partial = 0;
  for (const ParameterBuffer* buffer : held) {
    total += room(*buffer);
    if (buffer->sees_some_tokens) partial = total;
    if (buffer->parts[0].spec.split == Split::none) unsplit = total;
    if (!buffer->is_large()) small = total;
  }
  const Tensor values = grid.device.reserve(1, total), gradients = grid.device.reserve(1, total);
  small_gradients_ = gradients.carve(0, 1, small);
  unsplit_gradients_ = gradients.carve(0, 1, unsplit);
  partial_gradients_ = gradients.carve(0, 1, partial);

  Index offset = 0;
  for (ParameterBuffer* buffer : held) {
    const auto [rows, columns] = shape_of(*buffer);
    buffer->value = values.carve(offset, rows, columns);
    buffer->gradient = gradients.carve(offset, rows, columns);
    if (buffer->multiplies || buffer->is_linear_bias)
      buffer->working =
          precision == Element::f32 ? buffer->value : grid.device.reserve(rows, columns, precision);
    view_parts(*buffer);
    if (buffer->is_large())
      large_.push_back({buffer, values.carve(offset, filled_rows(*buffer), columns),
                        gradients.carve(offset, filled_rows(*buffer), columns), buffer->gradient});
    offset += room(*buffer);
  }
}

void ParameterSet::assign_rows(const Grid& grid, Large& large) const {
  const Range own = even_share(large.value.rows(), grid.data.size(), grid.data.rank());
  const auto rows_of = [](const Tensor& whole, Range rows) {
    return rows.count > 0 ? whole.row_range(rows.first, rows.count) : Tensor();
  };
  large.own_gradient = rows_of(large.gradient, overlap(own, {0, large.buffer->value.rows()}));
  Index first = 0;
  for (Parameter& part : large.buffer->parts) {
    Range rows = overlap(own, {first, part.weight.rows.count});
    rows.first -= std::exchange(first, first + part.weight.rows.count);
    ShardedTensor& weight = part.own.weight;
    weight.rows = {part.weight.rows.first + rows.first, rows.count};
    weight.local = rows_of(part.weight.local, rows);
    weight.owned = weight.local && part.holders.rank() == 0 &&
                   (part.spec.split != Split::none || tensor_.first());
    part.own.gradient = rows_of(part.gradient, rows);
    part.own.narrow_weight = {};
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
  std::vector<Cast> casts;
  for (const ParameterBuffer& buffer : buffers_)
    if (buffer.working && buffer.working.type() != Element::f32)
      casts.push_back({buffer.value, buffer.working});
  cast_all(device, casts);
}

void ParameterSet::clear_gradients(const Device& device) {
  fill(device, 0, small_gradients_);
  for (const Large& large : large_) large.buffer->gradient_is_stale = true;
}

void ParameterSet::start_reducing(const Grid& grid, Index block) {
  while (reductions_.size() < large_.size() && large_[reductions_.size()].first_block >= block) {
    const Large& large = large_[reductions_.size()];
    large.buffer->settled_gradient(grid.device);
    reductions_.push_back(sharded_ ? grid.data.sum_parts(large.gradient)
                                   : grid.data.sum(large.gradient));
  }
}

void ParameterSet::reduce_gradients(const Grid& grid) {
  start_reducing(grid, 0);
  if (partial_gradients_.size() > 0) grid.tensor.sum(partial_gradients_).wait();
  grid.data.sum(small_gradients_).wait();
  for (Request& reduction : std::exchange(reductions_, {})) reduction.wait();
  for (const ParameterBuffer& buffer : buffers_) {
    const Parameter& first = buffer.parts.front();
    if (first.holders.size() == 1) continue;
    const Tensor& gradient = first.sharded
                                 ? std::ranges::find(large_, &buffer, &Large::buffer)->own_gradient
                                 : buffer.gradient;
    if (gradient) first.holders.sum(gradient).wait();
    // Three terms have more than one order, and each replica's ranks may choose another.
    if (first.holders.size() > 2 && !first.sharded) grid.data.broadcast(gradient, 0).wait();
  }
  // Tensor ranks start from equal gradients here, but their sums may round in different orders.
  if (grid.data.size() > 1) grid.tensor.broadcast(unsplit_gradients_, 0).wait();
}

void ParameterSet::gather_weights(const Grid& grid) {
  if (!sharded_) return;
  std::vector<Request> gathers;
  for (const Large& large : large_) gathers.push_back(grid.data.gather_parts(large.value));
  for (Request& gather : gathers) gather.wait();
  refresh(grid.device);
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
  const std::vector<float> values = device.download(sum_each(device, Summand::square, tensors));
  return {values.begin(), values.end()};
}

}  // namespace proa
