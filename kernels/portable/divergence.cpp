#include "kernels/ops/divergence.hpp"

#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

// A shard summarises each of the two distributions by its largest logit, the sum of
// exp(logit - largest), and that sum weighted by how far each logit exceeds the other's.
constexpr int largest_slot = 0, total_slot = 1, excess_slot = 2, slots_per_side = 3;
constexpr int slots_per_shard = 2 * slots_per_side;

// What backward needs of each token.
constexpr int logsumexp_slot = 0, reference_logsumexp_slot = 1, reverse_slot = 2, saved_slots = 3;

void summarise_side(const Tensor& own_logits, const Tensor& other_logits, float temperature,
                    bool needs_excess, const Tensor& summaries) {
  const Floats own(own_logits), other(other_logits), summary(summaries);
  const Index columns = own_logits.columns();
  const float sharpness = 1 / temperature;
  for_each_row(
      "divergence", summaries.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const float largest = sharpness * row.max(columns, [&](int c) { return own(r, c); });
        const auto weight = [&](int c) { return exponential(sharpness * own(r, c) - largest); };
        const auto weighted_excess = [&](int c) { return weight(c) * (own(r, c) - other(r, c)); };
        const float total = row.sum(columns, weight);
        const float excess = needs_excess ? sharpness * row.sum(columns, weighted_excess) : 0;
        row.once([&] {
          summary(r, largest_slot) = largest;
          summary(r, total_slot) = total;
          summary(r, excess_slot) = excess;
        });
      });
}

struct WholeRow {
  float logsumexp;
  /// The expectation, under this distribution, of its logit less the other's.
  float mean_excess;
};

/// Joins the shards' summaries of one side, which start at column `side` of each shard's slots.
KOKKOS_INLINE_FUNCTION WholeRow merge_shards(const Floats& all, Index r, Index shards, int side) {
  const Index end = shards * slots_per_shard;
  float largest = lowest, total = 0, excess = 0;
  for (Index first = side; first < end; first += slots_per_shard)
    largest = larger(largest, all(r, first + largest_slot));
  for (Index first = side; first < end; first += slots_per_shard) {
    const float factor = exponential(all(r, first + largest_slot) - largest);
    total += factor * all(r, first + total_slot);
    excess += factor * all(r, first + excess_slot);
  }
  return {largest + logf(total), excess / total};
}

}  // namespace

Tensor add_divergence(const Device& device, const Divergence& problem, float scale,
                      const Tensor& losses) {
  const Timed timed("loss: forward", moves(problem.logits, problem.reference));
  const Index tokens = problem.logits.rows(), shards = problem.shards.count;
  // Each rank fills its own slots of a row of zeros, so that an all-reduce gathers them.
  const Tensor summaries = device.zeros(tokens, shards * slots_per_shard);
  const Index first = Index{problem.shards.index} * slots_per_shard;
  summarise_side(problem.logits, problem.reference, problem.temperature,
                 problem.reverse_weight != 0, summaries.column_range(first, slots_per_side));
  summarise_side(problem.reference, problem.logits, problem.temperature,
                 problem.forward_weight != 0,
                 summaries.column_range(first + slots_per_side, slots_per_side));
  if (shards > 1) problem.shards.sum(summaries);

  Tensor result = device.empty(tokens, saved_slots);
  const Floats all(summaries), saved(result), loss(losses);
  const Integers labels(problem.labels);
  const float forward_weight = scale * problem.forward_weight;
  const float reverse_weight = scale * problem.reverse_weight;
  for_each_element(
      "divergence_merge", tokens, KOKKOS_LAMBDA(Index r) {
        const WholeRow p = merge_shards(all, r, shards, 0);
        const WholeRow q = merge_shards(all, r, shards, slots_per_side);
        const float forward = q.mean_excess - q.logsumexp + p.logsumexp;
        const float reverse = p.mean_excess - p.logsumexp + q.logsumexp;
        saved(r, logsumexp_slot) = p.logsumexp;
        saved(r, reference_logsumexp_slot) = q.logsumexp;
        saved(r, reverse_slot) = reverse;
        loss[r] += labels[r] < 0 ? 0 : forward_weight * forward + reverse_weight * reverse;
      });
  return result;
}

void add_divergence_backward(const Device& /*device*/, const Divergence& problem,
                             const Tensor& saved, float scale, const Tensor& d_logits) {
  const Timed timed("loss: backward", moves(problem.logits, problem.reference, d_logits));
  const Floats logits(problem.logits), reference(problem.reference), of_row(saved);
  const Floats gradient(d_logits);
  const Integers labels(problem.labels);
  const Index columns = d_logits.columns();
  const float sharpness = 1 / problem.temperature;
  const float forward_weight = scale * sharpness * problem.forward_weight;
  const float reverse_weight = scale * sharpness * problem.reverse_weight;
  for_each_row(
      "divergence_backward", d_logits.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        if (labels[r] < 0) return;
        const float p_level = of_row(r, logsumexp_slot), reverse = of_row(r, reverse_slot);
        const float q_level = of_row(r, reference_logsumexp_slot);
        row.write(&gradient(r, 0), columns, [&](int c) {
          const float log_p = sharpness * logits(r, c) - p_level;
          const float log_q = sharpness * reference(r, c) - q_level;
          const float p = exponential(log_p), q = exponential(log_q);
          return gradient(r, c) + forward_weight * (p - q) +
                 reverse_weight * p * (log_p - log_q - reverse);
        });
      });
}

}  // namespace proa
