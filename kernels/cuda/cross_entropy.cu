// The loss and its gradient, each in one pass over the logits, with a block for each token.
#include "kernels/cuda/logit_row.cuh"
#include "kernels/ops/cuda_twins.hpp"
#include "kernels/portable/logit_summaries.hpp"

namespace proa::cuda {
namespace {

struct LossView {
  explicit LossView(const CrossEntropy& problem)
      : logits(problem.logits),
        labels(problem.labels),
        target(problem),
        z_loss(problem.z_loss),
        columns(static_cast<int>(problem.logits.columns())),
        first_column(static_cast<int>(problem.shards.first_column)) {}

  Floats logits;
  Integers labels;
  portable::SmoothedTarget target;
  float z_loss;
  int columns, first_column;
};

LaunchShape block_per_token(const Tensor& logits) {
  return {logits.rows(), LogitRow::threads_for(logits.columns())};
}

__global__ void summarise_losses_kernel(const LossView loss, const Floats summaries) {
  const int token = block_index();
  const bool smooths = loss.target.floor > 0;
  RunningSoftmax softmax = RunningSoftmax::empty();
  float logit_sum = 0;
  LogitRow(loss.logits, token, loss.columns).for_own_packs([&](int, const Values<>& logits) {
    softmax.add(logits);
    if (!smooths) return;
#pragma unroll
    for (const float logit : logits.at) logit_sum += logit == portable::lowest ? 0 : logit;
  });
  softmax = softmax.reduced();
  if (smooths) logit_sum = block_reduce(logit_sum, Add{});

  if (thread_index() > 0) return;
  const int label = loss.labels[token] - loss.first_column;
  const float of_label = label >= 0 && label < loss.columns ? loss.logits(token, label) : 0;
  summaries(token, portable::peak_slot) = softmax.peak;
  summaries(token, portable::sum_slot) = softmax.sum;
  summaries(token, portable::target_slot) =
      loss.target.extra * of_label + loss.target.floor * logit_sum;
}

template <class T>
__global__ void cross_entropy_backward_kernel(const LossView loss, const Floats logsumexp,
                                              float scale, const Matrix<T> d_logits) {
  const int token = block_index();
  const int label = loss.labels[token] - loss.first_column;
  const float weight = loss.labels[token] < 0 ? 0 : scale, log_sum = logsumexp[token];
  const float gain = portable::softmax_gain(loss.z_loss, log_sum);
  LogitRow(loss.logits, token, loss.columns).for_own_packs([&](int first, const Values<>& logits) {
    store_clipped(&d_logits(token, 0), first, loss.columns, generate([&](int i) {
      return weight *
             (gain * portable::exponential(logits[i] - log_sum) - loss.target.of(first + i, label));
    }));
  });
}

}  // namespace

bool summarise_losses(const Device& device, const CrossEntropy& problem, const Tensor& summaries) {
  if (!device.fast_paths().fused_kernels) return false;
  launch(device, "summarise_losses", summarise_losses_kernel, block_per_token(problem.logits),
         LossView(problem), Floats(summaries));
  return true;
}

bool cross_entropy_backward(const Device& device, const CrossEntropy& problem,
                            const Tensor& logsumexp, float scale, const Tensor& d_logits) {
  if (!device.fast_paths().fused_kernels) return false;
  with_storage(d_logits, [&](auto storage) {
    using T = decltype(storage);
    launch(device, "cross_entropy_backward", cross_entropy_backward_kernel<T>,
           block_per_token(d_logits), LossView(problem), Floats(logsumexp), scale,
           Matrix<T>(d_logits));
  });
  return true;
}

}  // namespace proa::cuda
