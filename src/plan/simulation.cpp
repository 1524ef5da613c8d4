#include "plan/simulation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "pipeline/schedule.hpp"

namespace proa::plan {
namespace {

using Kind = pipeline::Operation::Kind;

/// One stage's way through its schedule, under the executor's rules for transfers.
struct StageSimulator {
  pipeline::PipelineSchedule schedule;
  PassTimes times;
  /// The time of a message to or from the previous stage.
  double transfer_seconds = 0;
  std::size_t next = 0;
  /// The group that is under way, as places in the schedule.
  std::size_t group_first = 0, group_end = 0;
  double clock = 0;
  /// When each transfer was posted, by its kind and micro-batch; negative until then.
  std::array<std::vector<double>, 7> posted;
  std::vector<TraceEvent> events;

  std::vector<double>& posts(Kind kind) { return posted.at(static_cast<std::size_t>(kind)); }

  void spend(const char* name, double seconds, Index number = -1) {
    if (seconds <= 0) return;
    events.push_back({name, number, clock, clock + seconds});
    clock += seconds;
  }
};

class Pipeline {
 public:
  Pipeline(const Estimate& estimate, const std::vector<Range>& stages, const Link& link) {
    for (const Range& blocks : stages) {
      const parallel::Position place{static_cast<int>(simulators_.size()),
                                     static_cast<int>(stages.size())};
      const Index deferred = estimate.most_deferred(blocks, place.rank);
      StageSimulator& simulator = simulators_.emplace_back(StageSimulator{
          pipeline::one_forward_one_backward(place, estimate.micro_batches(), deferred),
          estimate.times(blocks), link.seconds(estimate.crossing_bytes(blocks.first))});
      if (deferred == 0) simulator.times.backward += simulator.times.weights;
      simulator.posted.fill(std::vector<double>(estimate.micro_batches(), -1));
    }
  }

  std::vector<StageSimulator> simulate() && {
    for (bool moved = true; std::exchange(moved, false);)
      for (std::size_t stage = 0; stage < simulators_.size(); ++stage)
        while (advance(stage)) moved = true;
    for (const StageSimulator& simulator : simulators_)
      require(simulator.next == simulator.schedule.size(), "a schedule has no deadlock");
    return std::move(simulators_);
  }

 private:
  /// Returns false if a peer has not yet posted its matching send or receive.
  bool finish_group(std::size_t stage) {
    StageSimulator& own = simulators_[stage];
    double end = own.clock;
    for (std::size_t place = own.group_first; place < own.group_end; ++place) {
      const auto [kind, number, starts_group] = own.schedule[place];
      const bool forward = kind == Kind::send_output || kind == Kind::receive_input;
      const bool sends = kind == Kind::send_output || kind == Kind::send_gradient;
      const std::size_t peer = forward == sends ? stage + 1 : stage - 1;
      const Kind counterpart = forward ? (sends ? Kind::receive_input : Kind::send_output)
                                       : (sends ? Kind::receive_gradient : Kind::send_gradient);
      const double peer_ready = simulators_[peer].posts(counterpart)[number];
      if (peer_ready < 0) return false;
      end = std::max(end, std::max(peer_ready, own.posts(kind)[number]) +
                              simulators_[std::max(stage, peer)].transfer_seconds);
    }
    own.spend("waiting for another stage", end - own.clock);
    own.group_first = own.group_end;
    return true;
  }

  bool advance(std::size_t stage) {
    StageSimulator& own = simulators_[stage];
    if (own.next == own.schedule.size())
      return own.group_first < own.group_end && finish_group(stage);
    const auto [kind, number, starts_group] = own.schedule[own.next];
    if (own.schedule[own.next].transfers()) {
      if (!finish_group(stage)) return false;
      own.group_first = own.next;
      do {
        const pipeline::Operation& transfer = own.schedule[own.next++];
        own.posts(transfer.kind)[transfer.micro_batch] = own.clock;
      } while (own.next < own.schedule.size() && own.schedule[own.next].joins_group());
      own.group_end = own.next;
      return true;
    }
    const bool receives = kind == Kind::forward
                              ? stage > 0
                              : kind == Kind::backward && stage + 1 < simulators_.size();
    if (receives && !finish_group(stage)) return false;
    if (kind == Kind::forward) own.spend("forward", own.times.forward, number);
    if (kind == Kind::backward) own.spend("backward", own.times.backward, number);
    if (kind == Kind::weight_gradients) own.spend("weight gradients", own.times.weights, number);
    ++own.next;
    return true;
  }

  std::vector<StageSimulator> simulators_;
};

/// A ring over several ranks of each node uses the ports of them all.
Link data_link(const Hardware& machine, Index tensor, Index replicas) {
  if (tensor * replicas <= machine.ranks_per_node) return machine.node;
  const auto ports = static_cast<double>(std::max<Index>(machine.ranks_per_node / tensor, 1));
  return {std::min(machine.node.rate, ports * machine.network.rate), machine.network.latency};
}

/// The seconds after a stage's last backward: the data-parallel reduction, the all-reduce of tied
/// gradients, and the optimiser's update.
struct Ending {
  double data_reduction = 0;
  double tied_reduction = 0;
  double update = 0;
};

Ending ending_of(const Estimate& estimate, Range blocks, const Link& between_stages) {
  // The norm reads a gradient. AdamW reads that, the weight and two moments, and writes three back.
  constexpr double floats_an_update = 8;
  const Hardware& machine = estimate.hardware();
  const Index replicas = estimate.replicas();
  const Link link = data_link(machine, estimate.layout().tensor, replicas);
  Ending ending;
  for (const model::ParameterBuffer& buffer : estimate.model().parameters().buffers()) {
    const Index first = *buffer.blocks.begin(), last = *buffer.blocks.rbegin();
    if (last < blocks.first || *buffer.blocks.lower_bound(blocks.first) >= blocks.end()) continue;
    const bool sharded = estimate.layout().shards_optimizer && buffer.is_large();
    const double bytes = static_cast<double>(buffer.slice_size()) * float_bytes;
    const double own = sharded ? bytes / static_cast<double>(replicas) : bytes;
    const double half = buffer.is_large() ? link.reduce_scatter_seconds(bytes, replicas) : 0;
    ending.data_reduction += sharded ? half : 2 * half;
    if (first < blocks.first || last >= blocks.end())
      ending.tied_reduction += 2 * between_stages.reduce_scatter_seconds(own, 2);
    ending.update += (sharded ? half : 0) + floats_an_update * own / machine.memory_rate;
  }
  return ending;
}

}  // namespace

SimulatedStep simulate_step(const Estimate& estimate, const std::vector<Range>& stages) {
  const Hardware& machine = estimate.hardware();
  const parallel::LayoutConfig& layout = estimate.layout();
  const Link& link = layout.tensor * layout.pipeline * estimate.replicas() <= machine.ranks_per_node
                         ? machine.node
                         : machine.network;
  std::vector<StageSimulator> simulators = Pipeline(estimate, stages, link).simulate();
  std::vector<Ending> endings;
  double summed = 0, tied = 0;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    const Ending& ending = endings.emplace_back(ending_of(estimate, stages[stage], link));
    // Tensor-parallel all-reduces would queue behind the gradients' reduction, and so stall the
    // backward that should overlap it.
    const bool hidden = stage == 0 && machine.overlaps && layout.tensor == 1;
    summed = std::max(
        summed,
        simulators[stage].clock +
            std::max(ending.data_reduction - (hidden ? simulators[stage].times.backward : 0), 0.0));
    tied = std::max(tied, ending.tied_reduction);
  }
  SimulatedStep step;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    StageSimulator& simulator = simulators[stage];
    simulator.spend("summing gradients", summed + tied - simulator.clock);
    simulator.spend("the update", endings[stage].update);
    step.seconds = std::max(step.seconds, simulator.clock);
    step.timelines.push_back(std::move(simulator.events));
  }
  return step;
}

}  // namespace proa::plan
