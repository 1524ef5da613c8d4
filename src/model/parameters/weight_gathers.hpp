#pragma once

#include <vector>

#include "model/parameters/buckets.hpp"

namespace proa::model {

/// After a sharded update, each data rank has only its own rows of the new weights. This
/// all-gathers the rest bucket by bucket, while the next forward pass runs. A layer waits only for
/// the bucket that it reads.
class WeightGathers {
 public:
  explicit WeightGathers(const parallel::Grid& grid);
  WeightGathers(const WeightGathers&) = delete;
  WeightGathers& operator=(const WeightGathers&) = delete;

  /// `padded` has the tensor to gather for each of the bucket's buffers.
  void add(const Bucket& bucket, std::vector<Tensor> padded);

  /// Call this after an update. The weights may then not be read until `begin` or `finish`.
  void mark_stale();

  // The remaining calls are collective over the data ranks. They do nothing if the weights are up
  // to date.

  void begin();
  /// Starts what a forward pass through the stage's chunk `chunk` would have started. It keeps a
  /// replica that has no samples in step with the others.
  void catch_up(Index chunk);
  void finish();

 private:
  enum class State { current, stale, in_flight };

  struct Gather {
    std::vector<Tensor> padded;
    Index chunk;
    parallel::Request request;
  };

  void wait_for(Index number);
  void start_ahead_of(Index number);

  parallel::Communicator replicas_;
  /// Whether only the bucket after the one in use is started, rather than all of them at once.
  bool prefetches_one_bucket_;
  std::vector<Gather> gathers_;
  Index started_ = 0;
  State state_ = State::current;
};

}  // namespace proa::model
