#pragma once

#include <vector>

#include "plan/estimate.hpp"

namespace proa::plan {

/// Simulates one stage's transfers between the data ranks, which queue on one link: the all-gather
/// of the weights during the first forwards, and the reduction of the gradients during backward.
class DataTraffic {
 public:
  DataTraffic(const Estimate& estimate, std::vector<Range> chunks);

  /// These return when a pass ends that starts at `start`, and would take `seconds` by itself.
  double first_forward(Index chunk, double start, double seconds);
  double weight_gradients(Index chunk, double start, double seconds, bool is_last_micro_batch);
  /// When all that has been started is finished.
  double idle_at() const { return link_free_; }

  /// The fp32 bytes of the weights that a rank updates, and of those that other stages hold too.
  double updated_bytes() const { return updated_bytes_; }
  double tied_bytes() const { return tied_bytes_; }

 private:
  /// The seconds on the link of the buffers that one block is the stage's first to use.
  struct BlockTraffic {
    double gather = 0;
    /// Sharded gradients are reduced in every micro-batch, and the others in the last.
    double reduce_always = 0, reduce_last = 0;
  };

  BlockTraffic& traffic_of(Index block) { return blocks_[block - chunks_.front().first]; }
  /// A block's share of its chunk's time.
  double share_of(Index block, Index chunk) const;

  const Estimate& estimate_;
  std::vector<Range> chunks_;
  std::vector<BlockTraffic> blocks_;
  std::vector<double> chunk_seconds_, chunk_reductions_;
  bool overlaps_;
  double link_free_ = 0;
  double updated_bytes_ = 0, tied_bytes_ = 0;
};

}  // namespace proa::plan
