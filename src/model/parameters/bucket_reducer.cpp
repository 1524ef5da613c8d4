#include "model/parameters/bucket_reducer.hpp"

#include <algorithm>

#include "kernels/ops/adafactor.hpp"
#include "kernels/ops/elementwise.hpp"

namespace proa::model {

BucketReducer::BucketReducer(const WeightStore& weights)
    : grid_(weights.grid()),
      scatters_(weights.is_sharded()),
      type_(grid_.data.size() > 1 ? weights.layout().gradient_type : DType::f32) {
  for (const Bucket& bucket : weights.buckets()) {
    GradientBucket added;
    for (const HeldBuffer& held : bucket)
      if (held.buffer->has_gradient()) added.gradients.push_back({held});
    added.is_sharded =
        scatters_ && weights.layout().shards_gradients && bucket.front().buffer->is_layer_weight;
    if (!added.gradients.empty()) buckets_.push_back(std::move(added));
  }
  std::ranges::reverse(buckets_);
  allocate();
  for (GradientBucket& bucket : buckets_) {
    for (Gradient& gradient : bucket.gradients) {
      ParameterBuffer& buffer = *gradient.held.buffer;
      if (bucket.is_sharded)
        buffer.before_gradient = [this, &gradient] { provide_whole(gradient); };
      if (buffer.is_layer_weight)
        buffer.after_gradient = [this, &gradient] { note_written(gradient.held); };
    }
  }
}

void BucketReducer::allocate() {
  const auto kept_rows = [](const GradientBucket& bucket, const HeldBuffer& held) {
    return bucket.is_sharded ? held.own_rows.count : held.padded_rows;
  };
  Index size = 0;
  for (const GradientBucket& bucket : buckets_)
    for (const Gradient& gradient : bucket.gradients)
      size += aligned_size(kept_rows(bucket, gradient.held), gradient.held.buffer->columns());
  const Tensor flat = grid_.device.reserve(1, size);

  Index offset = 0;
  for (GradientBucket& bucket : buckets_) {
    for (auto& [held, padded, own] : bucket.gradients) {
      ParameterBuffer& buffer = *held.buffer;
      const Tensor kept = flat.carve(offset, kept_rows(bucket, held), buffer.columns());
      offset += aligned_size(kept.rows(), kept.columns());
      own = rows_of(kept, bucket.is_sharded ? Range{0, kept.rows()} : held.own_rows);
      if (!bucket.is_sharded) {
        padded = kept;
        buffer.gradient = kept.row_range(0, buffer.rows());
      }
      const std::vector<Tensor> parts = split_into_parts(buffer, own, held.own_rows);
      for (std::size_t i = 0; i < parts.size(); ++i) buffer.parts[i].own.gradient = parts[i];
    }
  }
}

Tensor BucketReducer::own_gradient(const ParameterBuffer& buffer) const {
  for (const GradientBucket& bucket : buckets_)
    for (const Gradient& gradient : bucket.gradients)
      if (gradient.held.buffer == &buffer) return gradient.own;
  return {};
}

void BucketReducer::clear() {
  for (GradientBucket& bucket : buckets_) {
    bucket.was_reduced = false;
    for (const Gradient& gradient : bucket.gradients)
      gradient.held.buffer->gradient_is_unwritten = true;
  }
}

void BucketReducer::provide_whole(Gradient& gradient) const {
  if (gradient.padded) return;
  ParameterBuffer& buffer = *gradient.held.buffer;
  gradient.padded = grid_.device.empty(gradient.held.padded_rows, buffer.columns());
  buffer.gradient = gradient.padded.row_range(0, buffer.rows());
  buffer.gradient_is_unwritten = true;
  if (const Tensor padding =
          rows_of(gradient.padded, {buffer.rows(), gradient.padded.rows() - buffer.rows()}))
    fill(grid_.device, 0, padding);
}

void BucketReducer::begin_pass(Index chunk, bool is_last_micro_batch) {
  written_.clear();
  for (GradientBucket& bucket : buckets_)
    if (bucket.gradients.front().held.chunk == chunk && (bucket.is_sharded || is_last_micro_batch))
      due_.push_back(&bucket);
}

// All data ranks must start the buckets in the same order, so only the first that is due can start.
void BucketReducer::note_written(const HeldBuffer& held) {
  if (due_.empty()) return;
  written_.insert(held.buffer);
  // Backward has left the later blocks behind, even one that was dropped and wrote nothing.
  const auto is_finished = [&](const Gradient& gradient) {
    return written_.contains(gradient.held.buffer) || gradient.held.first_block > held.first_block;
  };
  for (; !due_.empty() && std::ranges::all_of(due_.front()->gradients, is_finished);
       due_.pop_front())
    start(*due_.front());
}

void BucketReducer::end_pass() {
  for (; !due_.empty(); due_.pop_front()) start(*due_.front());
}

void BucketReducer::start(GradientBucket& bucket) {
  Reduction reduction{.bucket = &bucket, .accumulates = std::exchange(bucket.was_reduced, true)};
  for (Gradient& gradient : bucket.gradients) {
    ParameterBuffer& buffer = *gradient.held.buffer;
    provide_whole(gradient);
    buffer.gradient_to_add_to(grid_.device);  // zeroes it if nothing wrote to it
    reduction.sent.push_back(converted(grid_.device, gradient.padded, type_));
    if (bucket.is_sharded) buffer.gradient = gradient.padded = {};
  }
  reduction.request =
      scatters_ ? grid_.data.reduce_scatter(reduction.sent) : grid_.data.all_reduce(reduction.sent);
  reductions_.push_back(std::move(reduction));

  // What travels may be extra memory. Then only enough is kept in flight to keep the link busy.
  constexpr std::size_t most_temporary_buckets = 2;
  if (bucket.is_sharded || type_ != DType::f32 || grid_.data.stages_through_host())
    while (reductions_.size() > most_temporary_buckets) finish_oldest();
}

void BucketReducer::finish_oldest() {
  Reduction reduction = std::move(reductions_.front());
  reductions_.pop_front();
  reduction.request.wait();
  if (!reduction.bucket->is_sharded && type_ == DType::f32) return;  // it was reduced in place
  const Device& device = grid_.device;
  std::vector<Blend> sums;
  for (std::size_t i = 0; i < reduction.sent.size(); ++i) {
    const Gradient& gradient = reduction.bucket->gradients[i];
    if (!gradient.own) continue;
    const Tensor result = rows_of(reduction.sent[i], gradient.held.own_rows);
    if (reduction.accumulates)
      sums.push_back(
          {.average = gradient.own, .sample = converted(device, result, DType::f32), .keep = 1});
    else
      copy(device, result, gradient.own);
  }
  blend(device, sums);
}

void BucketReducer::finish() {
  for (GradientBucket& bucket : buckets_)
    if (!bucket.was_reduced) start(bucket);
  while (!reductions_.empty()) finish_oldest();
}

}  // namespace proa::model
