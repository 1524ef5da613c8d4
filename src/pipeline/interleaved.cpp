#include "pipeline/interleaved.hpp"

#include <algorithm>
#include <utility>

#include "base/share.hpp"

namespace proa::pipeline {
namespace {

/// When each pass of each stage would end, if all chunks took equally long.
class IdealTimeline {
 public:
  IdealTimeline(const PipelineShape& shape, const std::vector<PipelineSchedule>& passes)
      : shape_(shape), ends_(2 * all_chunks() * shape.micro_batches, not_yet) {
    constexpr Index forward_time = 16, backward_time = 32, message_time = 1;
    std::vector<Index> clocks(shape.stages), done(shape.stages);
    for (bool moved = true; std::exchange(moved, false);) {
      for (Index stage = 0; stage < shape.stages; ++stage) {
        for (; done[stage] < std::ssize(passes[stage]); ++done[stage], moved = true) {
          const Operation& pass = passes[stage][done[stage]];
          const bool is_forward = pass.kind == Operation::Kind::forward;
          const Index source = model_chunk(stage, pass) + (is_forward ? -1 : 1);
          if (exists(source)) {
            const Index sent = ends_[place_of(source, pass)];
            if (sent == not_yet) break;
            clocks[stage] = std::max(clocks[stage], sent + message_time);
          }
          clocks[stage] += is_forward ? forward_time : backward_time;
          ends_[place_of(model_chunk(stage, pass), pass)] = clocks[stage];
        }
      }
    }
    for (Index stage = 0; stage < shape.stages; ++stage)
      require(done[stage] == std::ssize(passes[stage]), "a schedule has no deadlock");
  }

  /// The stage breaks ties, so that all the passes of the pipeline have one order.
  using Moment = std::pair<Index, Index>;

  Moment end_of(Index stage, const Operation& pass) const {
    return {ends_[place_of(model_chunk(stage, pass), pass)], stage};
  }

  /// The chunk's number in the whole model.
  Index model_chunk(Index stage, const Operation& pass) const {
    return pass.chunk * shape_.stages + stage;
  }
  bool exists(Index chunk) const { return chunk >= 0 && chunk < all_chunks(); }

 private:
  static constexpr Index not_yet = -1;

  Index all_chunks() const { return shape_.stages * shape_.chunks_per_stage; }
  Index place_of(Index chunk, const Operation& pass) const {
    const Index direction = pass.kind == Operation::Kind::forward ? 0 : 1;
    return 2 * (chunk * shape_.micro_batches + pass.micro_batch) + direction;
  }

  PipelineShape shape_;
  std::vector<Index> ends_;
};

}  // namespace

PipelineSchedule interleaved_passes(const PipelineShape& shape, Index stage, Passes passes) {
  // Micro-batches go through the chunks in rounds. A round needs one for each stage, or the first
  // would not be back in time for the next chunk, so a remainder makes some rounds longer.
  const Index rounds = std::max<Index>(shape.micro_batches / shape.stages, 1);
  const Index chunks = shape.chunks_per_stage;
  PipelineSchedule forwards, backwards;
  for (Index round = 0; round < rounds; ++round) {
    const Range members = even_share(shape.micro_batches, rounds, round);
    for (Index chunk = 0; chunk < chunks; ++chunk) {
      for (Index micro_batch = members.first; micro_batch < members.end(); ++micro_batch) {
        forwards.push_back({Operation::Kind::forward, micro_batch, chunk});
        backwards.push_back({Operation::Kind::backward, micro_batch, chunks - 1 - chunk});
      }
    }
  }
  if (passes == Passes::forward_only) return forwards;

  const Index total = std::ssize(forwards), longest_round = divide_up(shape.micro_batches, rounds);
  const Index warm_up =
      std::min(total, 2 * (shape.stages - 1 - stage) + (chunks - 1) * longest_round);
  PipelineSchedule order(forwards.begin(), forwards.begin() + warm_up);
  for (Index next = 0; next < total; ++next) {
    if (next + warm_up < total) order.push_back(forwards[next + warm_up]);
    order.push_back(backwards[next]);
  }
  return order;
}

// Every stage lists its sends and receives in the order in which the ideal timeline sends them.
// With one order for all, no cycle of waiting can form, however long the passes really take. A
// receive is posted before the pass during which its message should arrive, so that the two
// overlap.
std::vector<PipelineSchedule> interleaved_schedules(const PipelineShape& shape, Passes passes) {
  using Kind = Operation::Kind;
  std::vector<PipelineSchedule> computed;
  for (Index stage = 0; stage < shape.stages; ++stage)
    computed.push_back(interleaved_passes(shape, stage, passes));
  const IdealTimeline timeline(shape, computed);
  const auto receiver_of = [&](Index stage, const Operation& pass) {
    return timeline.model_chunk(stage, pass) + (pass.kind == Kind::forward ? 1 : -1);
  };

  struct Receive {
    IdealTimeline::Moment sent;
    Operation operation;
  };
  std::vector<std::vector<Receive>> receives(shape.stages);
  for (Index stage = 0; stage < shape.stages; ++stage) {
    for (const Operation& pass : computed[stage]) {
      const Index chunk = receiver_of(stage, pass);
      if (!timeline.exists(chunk)) continue;
      const Kind kind = pass.kind == Kind::forward ? Kind::receive_input : Kind::receive_gradient;
      receives[chunk % shape.stages].push_back({timeline.end_of(stage, pass),
                                                {.kind = kind,
                                                 .micro_batch = pass.micro_batch,
                                                 .chunk = chunk / shape.stages,
                                                 .starts_group = true}});
    }
  }

  std::vector<PipelineSchedule> schedules(shape.stages);
  for (Index stage = 0; stage < shape.stages; ++stage) {
    std::ranges::sort(receives[stage], {}, &Receive::sent);
    auto next = receives[stage].begin();
    for (const Operation& pass : computed[stage]) {
      for (; next != receives[stage].end() && next->sent < timeline.end_of(stage, pass); ++next)
        schedules[stage].push_back(next->operation);
      schedules[stage].push_back(pass);
      if (!timeline.exists(receiver_of(stage, pass))) continue;
      const Kind kind = pass.kind == Kind::forward ? Kind::send_output : Kind::send_gradient;
      schedules[stage].push_back({.kind = kind,
                                  .micro_batch = pass.micro_batch,
                                  .chunk = pass.chunk,
                                  .starts_group = true});
    }
  }
  return schedules;
}

}  // namespace proa::pipeline
