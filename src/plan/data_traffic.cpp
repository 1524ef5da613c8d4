#include "plan/data_traffic.hpp"

#include <algorithm>

namespace proa::plan {
namespace {

bool replicas_share_a_node(const Estimate& estimate) {
  return estimate.layout().tensor * estimate.replicas() <= estimate.hardware().ranks_per_node;
}

/// A ring over several ranks of each node uses the ports of them all.
Link data_link(const Estimate& estimate) {
  const Hardware& machine = estimate.hardware();
  if (replicas_share_a_node(estimate)) return machine.node;
  const auto ports =
      static_cast<double>(std::max<Index>(machine.ranks_per_node / estimate.layout().tensor, 1));
  return {std::min(machine.node.rate, ports * machine.network.rate), machine.network.latency};
}

}  // namespace

DataTraffic::DataTraffic(const Estimate& estimate, std::vector<Range> chunks)
    : estimate_(estimate),
      chunks_(std::move(chunks)),
      blocks_(chunks_.back().end() - chunks_.front().first),
      overlaps_(estimate.hardware().overlaps || !replicas_share_a_node(estimate)) {
  const Index replicas = estimate.replicas();
  const Link link = data_link(estimate);
  const auto gradient_bytes = static_cast<double>(bytes_of(estimate.layout().gradient_type));
  for (const model::ParameterBuffer& buffer : estimate.model().parameters().buffers()) {
    const std::optional<Index> block = first_use(buffer, chunks_);
    if (!block) continue;
    const auto size = static_cast<double>(buffer.slice_size());
    const bool is_sharded = estimate.shards_update(buffer);
    const double own_bytes = size * float_bytes / static_cast<double>(is_sharded ? replicas : 1);
    updated_bytes_ += own_bytes;
    const auto is_here = [&](Index user) {
      return std::ranges::any_of(chunks_, [&](Range chunk) { return chunk.holds(user); });
    };
    if (!std::ranges::all_of(buffer.blocks, is_here)) tied_bytes_ += own_bytes;
    if (!buffer.is_large()) continue;

    // The buffers of a bucket share its latency.
    const double bucket_share =
        std::min(size * float_bytes / estimate.layout().bucket_bytes(replicas), 1.0);
    const Link shared{link.rate, link.latency * bucket_share};
    const double reduce_scatter = shared.reduce_scatter_seconds(size * gradient_bytes, replicas);
    BlockTraffic& traffic = traffic_of(*block);
    if (buffer.has_gradient())
      (estimate.shards_gradient(buffer) ? traffic.reduce_always : traffic.reduce_last) +=
          is_sharded ? reduce_scatter : 2 * reduce_scatter;
    if (is_sharded)
      traffic.gather += shared.reduce_scatter_seconds(size * estimate.value_bytes(), replicas);
  }
  for (const Range& chunk : chunks_) {
    double& seconds = chunk_seconds_.emplace_back();
    double& reductions = chunk_reductions_.emplace_back();
    for (Index block = chunk.first; block < chunk.end(); ++block) {
      seconds += estimate.block_times(block).total();
      reductions += traffic_of(block).reduce_always;
    }
  }
}

double DataTraffic::share_of(Index block, Index chunk) const {
  return chunk_seconds_[chunk] > 0 ? estimate_.block_times(block).total() / chunk_seconds_[chunk]
                                   : 0;
}

double DataTraffic::first_forward(Index chunk, double start, double seconds) {
  double clock = start;
  for (Index block = chunks_[chunk].first; block < chunks_[chunk].end(); ++block) {
    const double gather = traffic_of(block).gather;
    link_free_ += gather;
    // Where a transfer takes the processor's own time, it is free only while the stage is idle.
    clock = overlaps_ || link_free_ <= start ? std::max(clock, link_free_) : clock + gather;
    clock += seconds * share_of(block, chunk);
  }
  return clock;
}

double DataTraffic::weight_gradients(Index chunk, double start, double seconds,
                                     bool is_last_micro_batch) {
  if (!is_last_micro_batch) {
    // Few buckets may be in flight, so backward cannot run ahead of the link.
    const double reductions = chunk_reductions_[chunk];
    return start + (overlaps_ ? std::max(seconds, reductions) : seconds + reductions);
  }
  double clock = start;
  for (Index block = chunks_[chunk].end() - 1; block >= chunks_[chunk].first; --block) {
    clock += seconds * share_of(block, chunk);
    const BlockTraffic& traffic = traffic_of(block);
    link_free_ = std::max(link_free_, clock) + traffic.reduce_always + traffic.reduce_last;
    if (!overlaps_) clock = link_free_;
  }
  return clock;
}

}  // namespace proa::plan
