#include "plan/simulation.hpp"

#include <algorithm>
#include <deque>

#include "pipeline/schedule.hpp"
#include "plan/data_traffic.hpp"

namespace proa::plan {
namespace {

using pipeline::Operation;
using Kind = Operation::Kind;

constexpr double unknown_time = -1;

/// One stage's way through its schedule. As in the executor, its groups of transfers run one after
/// another, beside its passes.
struct StageSimulator {
  struct Group {
    /// Places in the schedule.
    Range operations;
    double posted;
  };

  pipeline::PipelineSchedule schedule;
  /// For each chunk.
  std::vector<PassTimes> times;
  bool defers;
  DataTraffic traffic;
  Index next = 0;
  double clock = 0;
  std::deque<Group> unfinished;
  double last_group_end = 0;
  std::vector<TraceEvent> events;

  void spend_until(const char* name, double end, Index number = -1) {
    if (end <= clock) return;
    events.push_back({name, number, clock, end});
    clock = end;
  }
};

class PipelineSimulator {
 public:
  PipelineSimulator(const Estimate& estimate, const model::PipelineCut& cut, const Link& link)
      : stage_count_(cut.stages),
        micro_batches_(estimate.micro_batches()),
        messages_(2 * (cut.chunks.size() + 1) * micro_batches_) {
    for (const Range& chunk : cut.chunks)
      transfer_seconds_.push_back(link.seconds(estimate.crossing_bytes(chunk.first)));
    const std::vector<pipeline::PipelineSchedule> schedules =
        pipeline::make_schedules({cut.stages, cut.chunks_per_stage(), micro_batches_},
                                 pipeline::Passes::forward_and_backward);
    for (Index stage = 0; stage < cut.stages; ++stage) {
      const std::vector<Range> chunks = cut.chunks_of(stage);
      const Index deferred = estimate.most_deferred(chunks, stage);
      std::vector<PassTimes> times;
      for (const Range& blocks : chunks) times.push_back(estimate.times(blocks));
      stages_.push_back({.schedule = pipeline::defer_weight_gradients(schedules[stage], deferred),
                         .times = times,
                         .defers = deferred > 0,
                         .traffic = {estimate, chunks}});
    }
  }

  std::vector<StageSimulator> simulate() && {
    for (bool moved = true; std::exchange(moved, false);)
      for (Index stage = 0; stage < stage_count_; ++stage)
        while (advance_transfers(stage) || advance_schedule(stage)) moved = true;
    for (StageSimulator& stage : stages_) {
      require(stage.next == std::ssize(stage.schedule) && stage.unfinished.empty(),
              "a schedule has no deadlock");
      stage.spend_until("waiting for another stage", stage.last_group_end);
    }
    return std::move(stages_);
  }

 private:
  struct Message {
    double sender_ready = unknown_time, receiver_ready = unknown_time, arrived = unknown_time;
  };

  /// The boundary that an operation's message crosses, by the number of the chunk after it. For a
  /// pass, that is the message which it waits for.
  Index boundary_of(Index stage, const Operation& operation) const {
    const Kind kind = operation.kind;
    const bool is_at_end =
        kind == Kind::send_output || kind == Kind::receive_gradient || kind == Kind::backward;
    return operation.chunk * stage_count_ + stage + (is_at_end ? 1 : 0);
  }

  Message& message_of(Index stage, const Operation& operation) {
    const Kind kind = operation.kind;
    const bool goes_forward =
        kind == Kind::receive_input || kind == Kind::forward || kind == Kind::send_output;
    const Index place = boundary_of(stage, operation) * micro_batches_ + operation.micro_batch;
    return messages_[2 * place + (goes_forward ? 0 : 1)];
  }

  /// Finishes the stage's oldest group, unless a peer has not reached its own side of it.
  bool advance_transfers(Index stage) {
    StageSimulator& own = stages_[stage];
    if (own.unfinished.empty()) return false;
    const auto [places, posted] = own.unfinished.front();
    const auto group = std::span(own.schedule).subspan(places.first, places.count);
    const double start = std::max(posted, own.last_group_end);
    double end = start;
    bool is_matched = true, is_news = false;
    for (const Operation& transfer : group) {
      Message& message = message_of(stage, transfer);
      const bool sends = transfer.kind == Kind::send_output || transfer.kind == Kind::send_gradient;
      double& ready = sends ? message.sender_ready : message.receiver_ready;
      is_news = std::exchange(ready, start) == unknown_time || is_news;
      is_matched = is_matched && std::min(message.sender_ready, message.receiver_ready) >= 0;
      end = std::max(end, std::max(message.sender_ready, message.receiver_ready) +
                              transfer_seconds_[boundary_of(stage, transfer)]);
    }
    if (!is_matched) return is_news;
    for (const Operation& transfer : group)
      if (transfer.kind == Kind::receive_input || transfer.kind == Kind::receive_gradient)
        message_of(stage, transfer).arrived = end;
    own.last_group_end = end;
    own.unfinished.pop_front();
    return true;
  }

  /// Posts the stage's next group of transfers, or runs its next pass if the input has arrived.
  bool advance_schedule(Index stage) {
    StageSimulator& own = stages_[stage];
    const Index first = own.next, length = std::ssize(own.schedule);
    if (first == length) return false;
    const Operation& operation = own.schedule[first];
    if (operation.transfers()) {
      while (++own.next < length && own.schedule[own.next].joins_group()) continue;
      own.unfinished.push_back({{first, own.next - first}, own.clock});
      return true;
    }
    const Index boundary = boundary_of(stage, operation);
    if (operation.kind != Kind::weight_gradients && boundary > 0 &&
        boundary < std::ssize(transfer_seconds_)) {
      const double arrived = message_of(stage, operation).arrived;
      if (arrived == unknown_time) return false;
      own.spend_until("waiting for another stage", arrived);
    }
    compute(own, operation);
    ++own.next;
    return true;
  }

  void compute(StageSimulator& own, const Operation& pass) const {
    const PassTimes& times = own.times[pass.chunk];
    const Index number = pass.micro_batch;
    const auto with_reductions = [&](double seconds) {
      return own.traffic.weight_gradients(pass.chunk, own.clock, seconds,
                                          number + 1 == micro_batches_);
    };
    if (pass.kind == Kind::forward)
      own.spend_until("forward",
                      number == 0 ? own.traffic.first_forward(pass.chunk, own.clock, times.forward)
                                  : own.clock + times.forward,
                      number);
    else if (pass.kind == Kind::weight_gradients)
      own.spend_until("weight gradients", with_reductions(times.weights), number);
    else if (own.defers)
      own.spend_until("backward", own.clock + times.backward, number);
    else
      own.spend_until("backward", with_reductions(times.whole_backward()), number);
  }

  Index stage_count_, micro_batches_;
  /// By the chunk that the message enters in forward.
  std::vector<double> transfer_seconds_;
  std::vector<Message> messages_;
  std::vector<StageSimulator> stages_;
};

}  // namespace

SimulatedStep simulate_step(const Estimate& estimate, const model::PipelineCut& cut) {
  // The norm reads a gradient. AdamW reads that, the weight and two moments, and writes three back.
  const double floats_an_update = 8 + (estimate.value_bytes() < float_bytes ? 0.5 : 0);
  const Hardware& machine = estimate.hardware();
  const parallel::LayoutConfig& layout = estimate.layout();
  const Link& link = layout.tensor * layout.pipeline * estimate.replicas() <= machine.ranks_per_node
                         ? machine.node
                         : machine.network;
  std::vector<StageSimulator> stages = PipelineSimulator(estimate, cut, link).simulate();
  double reduced = 0, tied = 0;
  for (const StageSimulator& stage : stages) {
    reduced = std::max({reduced, stage.clock, stage.traffic.idle_at()});
    if (const double bytes = stage.traffic.tied_bytes(); bytes > 0)
      tied = std::max(tied, 2 * link.reduce_scatter_seconds(bytes, 2));
  }
  SimulatedStep step;
  for (StageSimulator& stage : stages) {
    stage.spend_until("summing gradients", reduced + tied);
    stage.spend_until("the update", stage.clock + floats_an_update * stage.traffic.updated_bytes() /
                                                      machine.memory_rate);
    step.seconds = std::max(step.seconds, stage.clock);
    step.timelines.push_back(std::move(stage.events));
  }
  return step;
}

}  // namespace proa::plan
