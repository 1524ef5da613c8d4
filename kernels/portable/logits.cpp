#include "kernels/ops/logits.hpp"

#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/logit_summaries.hpp"
#include "kernels/portable/loops.hpp"

namespace proa {

using namespace portable;

namespace {

void summarise_losses(const Device& device, const CrossEntropy& problem, const Tensor& summaries) {
  if constexpr (on_gpu)
    if (cuda::summarise_losses(device, problem, summaries)) return;
  const Index columns = problem.logits.columns(), first = problem.shards.first_column;
  const Floats logits(problem.logits), own(summaries);
  const Integers labels(problem.labels);
  const SmoothedTarget target(problem);
  for_each_row(
      "cross_entropy", summaries.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index, label = labels[r] - first;
        const auto logit = [&](int c) { return logits(r, c); };
        const float peak = row.max(columns, logit);
        const float sum = row.sum(columns, [&](int c) { return exponential(logit(c) - peak); });
        float aimed = label >= 0 && label < columns ? target.extra * logits(r, label) : 0;
        if (target.floor > 0) aimed += target.floor * row.sum(columns, logit);
        row.once([&] {
          own(r, peak_slot) = peak;
          own(r, sum_slot) = sum;
          own(r, target_slot) = aimed;
        });
      });
}

template <class T>
void backward(T /*storage*/, const CrossEntropy& problem, const Tensor& logsumexp, float scale,
              const Tensor& d_logits) {
  const Floats logits(problem.logits), log_sum(logsumexp);
  const Integers labels(problem.labels);
  const Matrix<T> gradient(d_logits);
  const SmoothedTarget target(problem);
  const Index columns = d_logits.columns(), first = problem.shards.first_column;
  const float z_loss = problem.z_loss;
  for_each_row(
      "cross_entropy_backward", d_logits.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const auto label = static_cast<int>(labels[r] - first);
        const float weight = labels[r] < 0 ? 0 : scale, level = log_sum[r];
        const float gain = softmax_gain(z_loss, level);
        row.write(&gradient(r, 0), columns, [&](int c) {
          return weight * (gain * exponential(logits(r, c) - level) - target.of(c, label));
        });
      });
}

template <class T>
void forward_and_backward(T /*storage*/, const CrossEntropy& problem, float scale,
                          const Tensor& token_losses, const Tensor& d_logits) {
  const Floats logits(problem.logits), losses(token_losses);
  const Integers labels(problem.labels);
  const Matrix<T> gradient(d_logits);
  const SmoothedTarget target(problem);
  const Index columns = d_logits.columns();
  const float z_loss = problem.z_loss;
  for_each_row(
      "cross_entropy_with_gradient", d_logits.rows(), KOKKOS_LAMBDA(const Row& row) {
        const Index r = row.index;
        const int label = labels[r];
        const auto value = [&](int c) { return logits(r, c); };
        const float peak = row.max(columns, value);
        float aimed = label >= 0 ? target.extra * logits(r, label) : 0;
        if (target.floor > 0) aimed += target.floor * row.sum(columns, value);

        // From here on, the row holds the softmax's numerators.
        row.write(&logits(r, 0), columns, [&](int c) { return exponential(logits(r, c) - peak); });
        const float sum = row.sum(columns, value), level = peak + logf(sum);
        row.once([&] { losses[r] = label < 0 ? 0 : level - aimed + z_loss * level * level; });
        const float weight = label < 0 ? 0 : scale, gain = softmax_gain(z_loss, level) / sum;
        row.write(&gradient(r, 0), columns,
                  [&](int c) { return weight * (gain * logits(r, c) - target.of(c, label)); });
      });
}

}  // namespace

TokenLosses cross_entropy(const Device& device, const CrossEntropy& problem) {
  const Timed timed("loss: forward", moves(problem.logits));
  const Index tokens = problem.logits.rows(), shards = problem.shards.count;
  const Tensor summaries = device.zeros(tokens, shards * loss_slots);
  summarise_losses(device, problem,
                   summaries.column_range(Index{problem.shards.index} * loss_slots, loss_slots));
  if (shards > 1) problem.shards.sum(summaries);

  TokenLosses result{device.empty(tokens, 1), device.empty(tokens, 1)};
  const Floats all(summaries), losses(result.losses), logsumexp(result.logsumexp);
  const Integers labels(problem.labels);
  const float z_loss = problem.z_loss;
  for_each_element(
      "cross_entropy_merge", tokens, KOKKOS_LAMBDA(Index r) {
        float peak = lowest, sum = 0, aimed = 0;
        for (Index s = 0; s < shards; ++s) peak = larger(peak, all(r, s * loss_slots + peak_slot));
        for (Index slots = 0; slots < shards * loss_slots; slots += loss_slots) {
          sum += all(r, slots + sum_slot) * exponential(all(r, slots + peak_slot) - peak);
          aimed += all(r, slots + target_slot);
        }
        const float level = peak + logf(sum);
        logsumexp[r] = level;
        losses[r] = labels[r] < 0 ? 0 : level - aimed + z_loss * level * level;
      });
  return result;
}

void cross_entropy_backward(const Device& device, const CrossEntropy& problem,
                            const Tensor& logsumexp, float scale, const Tensor& d_logits) {
  const Timed timed("loss: backward", moves(problem.logits, d_logits));
  if constexpr (on_gpu)
    if (cuda::cross_entropy_backward(device, problem, logsumexp, scale, d_logits)) return;
  with_storage(d_logits,
               [&](auto storage) { backward(storage, problem, logsumexp, scale, d_logits); });
}

Tensor cross_entropy_with_gradient(const Device& device, const CrossEntropy& problem, float scale,
                                   const Tensor& d_logits) {
  if constexpr (!on_gpu) {
    if (problem.shards.count == 1) {
      const Timed timed("loss: forward and backward", moves(problem.logits, d_logits));
      Tensor losses = device.empty(problem.logits.rows(), 1);
      with_storage(d_logits, [&](auto storage) {
        forward_and_backward(storage, problem, scale, losses, d_logits);
      });
      return losses;
    }
  }
  const TokenLosses forward = cross_entropy(device, problem);
  cross_entropy_backward(device, problem, forward.logsumexp, scale, d_logits);
  return forward.losses;
}

void squared_error(const Device& /*device*/, const Tensor& values, const Tensor& targets,
                   const Tensor& losses, const Tensor& slopes) {
  const Floats value(values), target(targets), loss(losses), slope(slopes);
  for_each_element(
      "squared_error", values.size(), KOKKOS_LAMBDA(Index i) {
        const float error = value[i] - target[i];
        loss[i] = error * error;
        slope[i] = 2 * error;
      });
}

}  // namespace proa
