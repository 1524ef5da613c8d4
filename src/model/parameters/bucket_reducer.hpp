#pragma once

#include <deque>
#include <set>
#include <vector>

#include "model/parameters/weight_store.hpp"

namespace proa::model {

/// The gradients of the large buffers, and their reduction over the data ranks. Each bucket is
/// reduced as soon as backward has finished it, while backward goes on.
///
/// Normally a gradient is whole, accumulates over the micro-batches, and is reduced in the last.
/// With sharded gradients, as in ZeRO-2, a layer weight's whole gradient exists only for a moment:
/// it is reduce-scattered in every micro-batch, and the rank accumulates its own rows alone.
class BucketReducer {
 public:
  explicit BucketReducer(const WeightStore& weights);
  BucketReducer(const BucketReducer&) = delete;
  BucketReducer& operator=(const BucketReducer&) = delete;

  /// The gradients are not filled with zeros, but marked so that the next write replaces them.
  void clear();
  /// These two enclose the computation of one micro-batch's weight gradients in one of the stage's
  /// chunks. They are collective over the data ranks, even if a rank has no samples.
  void begin_pass(Index chunk, bool is_last_micro_batch);
  void end_pass();
  /// Collective. Starts what is left, and waits for all the reductions.
  void finish();

  /// The rows of a buffer's gradient that this rank's optimiser uses. It is absent if there are
  /// none.
  Tensor own_gradient(const ParameterBuffer& buffer) const;

 private:
  struct Gradient {
    HeldBuffer held;
    /// The whole gradient. If it is sharded, this is present only while backward writes it.
    Tensor padded;
    /// The rows that this rank updates.
    Tensor own;
  };

  struct GradientBucket {
    std::vector<Gradient> gradients;
    bool is_sharded = false;
    /// Whether a reduction has been started in this step.
    bool was_reduced = false;
  };

  struct Reduction {
    const GradientBucket* bucket;
    /// The tensors that travel: the gradients themselves, or copies in the type of the reduction.
    std::vector<Tensor> sent;
    /// Whether the results are added to those of earlier micro-batches.
    bool accumulates;
    parallel::Request request;
  };

  void allocate();
  void provide_whole(Gradient& gradient) const;
  void note_written(const HeldBuffer& held);
  void start(GradientBucket& bucket);
  void finish_oldest();

  parallel::Grid grid_;
  bool scatters_;
  DType type_;
  /// In the order in which backward finishes them.
  std::vector<GradientBucket> buckets_;
  /// The buckets that the present pass has yet to start, and the buffers that it has written.
  std::deque<GradientBucket*> due_;
  std::set<const ParameterBuffer*> written_;
  std::deque<Reduction> reductions_;
};

}  // namespace proa::model
