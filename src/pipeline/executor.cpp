#include "pipeline/executor.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "kernels/runtime/phase.hpp"
#include "kernels/runtime/profile.hpp"
#include "pipeline/schedule.hpp"

namespace proa::pipeline {
namespace {

using Kind = Operation::Kind;

class Executor {
 public:
  Executor(const model::Stage& stage, std::span<const Sample> samples, const PassOptions& options)
      : stage_(stage),
        pipeline_(stage.grid().pipeline),
        samples_(samples),
        options_(options),
        micro_batches_(divide_up(std::ssize(samples), options.micro_batch)) {}

  Losses run() {
    const parallel::Position place = pipeline_.position();
    for (const Operation& operation :
         options_.training ? one_forward_one_backward(place, micro_batches_, stage_.most_deferred())
                           : forward_only(place, micro_batches_)) {
      if (!operation.joins_group()) start_transfers();
      perform(operation);
    }
    start_transfers();
    finish_transfers();
    return losses_;
  }

 private:
  struct InFlight {
    model::Pass pass;
    /// Holds the activations until forward has sent them on, and then their gradients.
    model::Activations streams;
    model::Stage::Tape tape;
    std::vector<model::WeightGradient> deferred;
    /// Whether `streams` is still on its way here.
    bool arriving = false;
  };

  InFlight& in_flight(Index number) {
    if (const auto found = in_flight_.find(number); found != in_flight_.end()) return found->second;
    const Range share = even_share(std::ssize(samples_), micro_batches_, number);
    model::Pass pass =
        stage_.new_pass(samples_.subspan(share.first, share.count), options_.training);
    pass.loss_weight = options_.loss_weight;
    pass.sample_loss_weight = options_.sample_loss_weight;
    pass.layer_drop = options_.layer_drop;
    pass.observer = options_.observer;
    return in_flight_.emplace(number, InFlight{std::move(pass)}).first->second;
  }

  void perform(const Operation& operation) {
    InFlight& work = in_flight(operation.micro_batch);
    const Range blocks = stage_.blocks();
    const int previous = pipeline_.rank() - 1, next = pipeline_.rank() + 1;
    switch (operation.kind) {
      case Kind::receive_input: receive(work, blocks.first, previous); break;
      case Kind::forward: forward(work, operation.micro_batch); break;
      case Kind::send_output:
        model::add_messages(std::exchange(work.streams, {}), next, sends_);
        break;
      case Kind::receive_gradient: receive(work, blocks.end(), next); break;
      case Kind::backward: backward(work, operation.micro_batch); break;
      case Kind::weight_gradients: add_weight_gradients(work, operation.micro_batch); break;
      case Kind::send_gradient:
        model::add_messages(std::exchange(work.streams, {}), previous, sends_);
        break;
    }
    if (work.tape.empty() && work.deferred.empty() && !work.streams.hidden)
      in_flight_.erase(operation.micro_batch);
  }

  void receive(InFlight& work, Index boundary, int peer) {
    work.streams = stage_.allocate(work.pass, stage_.model().boundary(boundary));
    model::add_messages(work.streams, peer, receives_);
    work.arriving = true;
  }

  void forward(InFlight& work, Index number) {
    if (std::exchange(work.arriving, false)) finish_transfers();
    const Phase phase("forward", number);
    stage_.forward(work.pass, stage_.blocks(), work.streams,
                   options_.training ? &work.tape : nullptr, [&](Index) { transfers_.poll(); });
    const model::HeadOutputs outputs = std::exchange(work.streams.outputs, {});
    const Tensor& losses = outputs.token_losses;
    if (losses && options_.observer) options_.observer("token_loss", losses);
    if (stage_.grid().tensor.rank() != 0) return;
    if (losses) losses_.of_tokens.push_back(losses);
    if (outputs.sample_losses) losses_.of_samples.push_back(outputs.sample_losses);
    if (outputs.sample_logits) losses_.sample_logits.push_back(outputs.sample_logits);
  }

  void backward(InFlight& work, Index number) {
    if (std::exchange(work.arriving, false)) finish_transfers();
    const Phase phase("backward", number);
    if (stage_.most_deferred() > 0) work.pass.deferred = &work.deferred;
    const bool announces =
        options_.finished_block && pipeline_.rank() == 0 && number + 1 == micro_batches_;
    stage_.backward(work.pass, work.streams, work.tape, [&](Index block) {
      transfers_.poll();
      if (announces) options_.finished_block(block);
    });
  }

  void add_weight_gradients(InFlight& work, Index number) {
    const Phase phase("weight gradients", number);
    for (model::WeightGradient& gradient : std::exchange(work.deferred, {})) {
      std::exchange(gradient, {}).add(stage_.grid().device);
      transfers_.poll();
    }
  }

  /// Only one group of transfers is in flight at a time. Computation overlaps it, until it needs a
  /// tensor that the group receives.
  void start_transfers() {
    if (sends_.empty() && receives_.empty()) return;
    finish_transfers();
    transfers_ = pipeline_.exchange(std::exchange(sends_, {}), std::exchange(receives_, {}));
  }

  void finish_transfers() {
    if (!transfers_) return;
    const Phase phase("waiting for another stage");
    const Timed timed("pipeline: idle and transfers", {Activity::waiting});
    transfers_.wait();
  }

  const model::Stage& stage_;
  const parallel::Communicator& pipeline_;
  std::span<const Sample> samples_;
  const PassOptions& options_;
  Index micro_batches_;
  std::map<Index, InFlight> in_flight_;
  std::vector<parallel::Message> sends_, receives_;
  parallel::Request transfers_;
  Losses losses_;
};

}  // namespace

ByKind Losses::sum(const Device& device) const {
  const auto total_of = [&](const std::vector<Tensor>& parts) {
    double total = 0;
    for (const Tensor& losses : parts) {
      const std::vector<float> values = device.download(losses);
      total = std::accumulate(values.begin(), values.end(), total);
    }
    return total;
  };
  return {total_of(of_tokens), total_of(of_samples)};
}

Losses run_passes(const model::Stage& stage, std::span<const Sample> samples,
                  const PassOptions& options) {
  return Executor(stage, samples, options).run();
}

std::vector<double> log_probabilities(const model::Stage& stage, std::span<const Sample> samples,
                                      Index micro_batch) {
  const parallel::Grid& grid = stage.grid();
  const Range share = replica_share(grid, std::ssize(samples));
  std::vector<double> sums(samples.size());
  Index next = share.first;
  for (const Tensor& part :
       run_passes(stage, samples.subspan(share.first, share.count), {micro_batch}).of_tokens) {
    const std::vector<float> losses = grid.device.download(part);
    for (auto start = losses.begin(); start != losses.end(); ++next) {
      const auto end = start + std::ssize(samples[next].labels);
      sums[next] = -std::accumulate(std::exchange(start, end), end, 0.0);
    }
  }
  grid.world.all_reduce(sums);
  return sums;
}

TokenCounts count_tokens(const parallel::Grid& grid, std::span<const Sample> samples) {
  std::array<std::uint64_t, 3> counts{};
  for (const Sample& sample : samples) {
    counts[0] += sample.labels.size() - std::ranges::count(sample.labels, Sample::uncounted);
    counts[1] += sample.sequence_label ? 1 : 0;
    counts[2] += sample.source.size() + sample.decoder_input.size();
  }
  grid.data.all_reduce(counts);
  return {{static_cast<double>(counts[0]), static_cast<double>(counts[1])},
          static_cast<double>(counts[2])};
}

}  // namespace proa::pipeline
