#pragma once

#include <algorithm>
#include <vector>

#include "base/share.hpp"
#include "parallel/options.hpp"

namespace proa::model {

/// The model's blocks, cut into consecutive chunks that are dealt to the pipeline stages in turn.
/// A stage has one chunk, or several under an interleaved schedule.
struct PipelineCut {
  std::vector<Range> chunks;
  int stages = 1;

  Index chunks_per_stage() const { return std::ssize(chunks) / stages; }

  std::vector<Range> chunks_of(Index stage) const {
    std::vector<Range> own;
    for (Index chunk = stage; chunk < std::ssize(chunks); chunk += stages)
      own.push_back(chunks[chunk]);
    return own;
  }

  int stage_of(Index block) const {
    const auto next = std::ranges::upper_bound(chunks, block, {}, &Range::first);
    return static_cast<int>((next - chunks.begin() - 1) % stages);
  }
};

/// Where the parts of a model go. The planner chooses it (plan/placement.hpp).
struct Placement {
  PipelineCut cut;
  /// The value of `Stage::most_deferred` for this rank's stage.
  Index most_deferred = 0;
  parallel::LayoutConfig layout;
};

}  // namespace proa::model
