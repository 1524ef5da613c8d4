// Records the real traffic of training, validation and decoding in every layout, and replays it
// under NCCL's rules, which are stricter than MPI's.
#include <cstring>

#include "pipeline/executor.hpp"
#include "support/environment.hpp"
#include "support/stream_order.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

class Recorder : public parallel::Transport {
 public:
  Recorder(const parallel::Communicator& ranks, Stream& stream, std::size_t& groups_made)
      : ranks_(ranks),
        inner_(parallel::make_mpi_transport(ranks, device(), true)),
        handshake_(parallel::make_mpi_transport(ranks.node(), device(), true)),
        stream_(stream) {
    for (const std::string& rank : ranks.all_gather(std::to_string(world().rank())))
      members_.push_back(std::stoi(rank));
    group_ = groups_made =
        static_cast<std::size_t>(ranks.max(static_cast<double>(groups_made + 1)));
  }

  parallel::Request all_reduce(const std::vector<Tensor>& tensors) override {
    record_collective("sum", tensors);
    return inner_->all_reduce(tensors);
  }

  parallel::Request reduce_scatter(const std::vector<Tensor>& tensors) override {
    record_collective("sum of parts", tensors);
    return inner_->reduce_scatter(tensors);
  }

  parallel::Request all_gather(const std::vector<Tensor>& tensors) override {
    record_collective("gather", tensors);
    return inner_->all_gather(tensors);
  }

  parallel::Request broadcast(const Tensor& tensor, int root) override {
    record_collective("broadcast " + std::to_string(root), {tensor});
    ranks_.max(0);  // the root too must wait
    return inner_->broadcast(tensor, root);
  }

  parallel::Request exchange(const std::vector<parallel::Message>& sends,
                             const std::vector<parallel::Message>& receives) override {
    std::vector<Half>& halves = stream_.emplace_back();
    std::vector<parallel::Message> welcomes, welcomed;
    for (const auto& [tensor, peer] : sends) {
      halves.push_back(half(peer, true, "message", tensor));
      welcomed.push_back({device().empty(1, 1), peer});
    }
    for (const auto& [tensor, peer] : receives) {
      halves.push_back(half(peer, false, "message", tensor));
      welcomes.push_back({device().zeros(1, 1), peer});
    }
    // Senders really wait for their receivers, so a cycle through a call on the host hangs here.
    parallel::Request messages = inner_->exchange(sends, receives);
    handshake_->exchange(welcomes, welcomed).wait();
    return messages;
  }

  bool queueing_delays_other_groups() const override { return true; }

 private:
  Half half(int peer, bool sends, const std::string& kind, const Tensor& tensor) const {
    return {members_[peer], sends, group_, std::hash<std::string>()(kind) + tensor.bytes()};
  }

  void record_collective(const std::string& kind, const std::vector<Tensor>& tensors) {
    std::vector<Half>& halves = stream_.emplace_back();
    for (const Tensor& tensor : tensors)
      for (int peer = 0; peer < ranks_.size(); ++peer)
        for (const bool sends : {false, true})
          if (peer != ranks_.rank()) halves.push_back(half(peer, sends, kind, tensor));
  }

  parallel::Communicator ranks_;
  /// Two, so that a welcome cannot be taken for a message.
  std::unique_ptr<parallel::Transport> inner_, handshake_;
  Stream& stream_;
  std::vector<int> members_;
  std::size_t group_;
};

std::vector<Stream> gather_streams(const parallel::Communicator& ranks, const Stream& own) {
  std::vector<Half> flat;
  for (const std::vector<Half>& halves : own) {
    flat.push_back({.peer = -1});  // starts an operation
    flat.insert(flat.end(), halves.begin(), halves.end());
  }
  std::vector<Stream> streams;
  for (const std::string& bytes :
       ranks.gather({reinterpret_cast<const char*>(flat.data()), flat.size() * sizeof(Half)})) {
    Stream& stream = streams.emplace_back();
    for (std::size_t place = 0; place < bytes.size(); place += sizeof(Half)) {
      Half half{};
      std::memcpy(&half, &bytes[place], sizeof half);
      half.peer < 0 ? static_cast<void>(stream.emplace_back()) : stream.back().push_back(half);
    }
  }
  return streams;
}

void exercise(const deck::Config& config, const parallel::Grid& grid) {
  train::Learner learner(config, tiny_vocabulary, grid);
  learner.stage().weights().initialize(1);
  // More micro-batches than stages, shared unevenly; then so few that some replicas have none.
  for (const Index batch : {(grid.pipeline.size() + 1) * grid.data.size() + 1, 1}) {
    const std::vector<Sample> samples = random_samples(batch, 1);
    const Range share = pipeline::replica_share(grid, batch);
    const auto own = std::span(samples).subspan(share.first, share.count);
    for (const Index step : {1, 2}) learner.step(own, step, 0.01);  // the second gathers the first
    learner.gather_weights();
    pipeline::run_passes(learner.stage(), own, {});
  }
  for (const generate::Search& search :
       {generate::Search{2}, generate::Search{1, 0, generate::Sampling{}}})
    generate::decode(learner.stage(), {{{5, 6}, 2}, {{7}, 1}}, {1, 2, tiny_vocabulary}, search);
}

TEST(StreamOrder, TheReplayFindsEachKindOfDeadlock) {
  const Half send{1, true, 0, 8}, receive{1, false, 0, 8}, to_first{0, true, 0, 8},
      from_first{0, false, 0, 8};
  EXPECT_TRUE(all_finish({{{send, receive}}, {{to_first, from_first}}}));
  EXPECT_TRUE(all_finish({{{send}, {receive}}, {{from_first}, {to_first}}}));
  EXPECT_FALSE(all_finish({{{send, receive}}, {{from_first}, {to_first}}})) << "grouped unlike";
  const auto passing_on = [](int rank) {
    return Stream{{Half{(rank + 1) % 3, true, 0, 8}}, {Half{(rank + 2) % 3, false, 0, 8}}};
  };
  EXPECT_FALSE(all_finish({passing_on(0), passing_on(1), passing_on(2)})) << "a ring of sends";
  EXPECT_FALSE(all_finish({{{send}, {receive}}, {{to_first}, {from_first}}})) << "both send first";
  EXPECT_FALSE(all_finish({{{send}}, {{Half{0, false, 0, 9}}}})) << "sizes differ";
  EXPECT_FALSE(
      all_finish({{{send}, {Half{1, true, 1, 8}}}, {{Half{0, false, 1, 8}}, {from_first}}}))
      << "two communicators in different orders";
}

TEST(ParallelLayouts, NoneDeadlocksUnderNcclsRules) {
  int replayed = 0;
  for (int size = 2; size <= world().size(); ++size) {
    parallel::Communicator ranks = world().split(world().rank() < size ? 0 : 1);
    for (int cells = 0; cells < size * size && world().rank() < size; ++cells) {
      const int tensor = cells / size + 1, pipeline = cells % size + 1;
      if (size % (tensor * pipeline) != 0) continue;
      Stream stream;
      std::size_t groups_made = 0;
      ranks.connect_groups_by([&](const parallel::Communicator& group) {
        return std::make_unique<Recorder>(group, stream, groups_made);
      });
      Overrides settings{fmt::format("model.tensor_model_parallel_size={}", tensor),
                         fmt::format("model.pipeline_model_parallel_size={}", pipeline),
                         "model.micro_batch_size=1"};
      for (const char* stack : {"encoder", "decoder"})
        settings.push_back(
            fmt::format("model.{}={{num_layers:{},num_attention_heads:{},kv_channels:2,"
                        "position_embedding_type:relative,transformer_block_type:normformer}}",
                        stack, 1 + pipeline / 6, tensor));
      // These models have enough blocks for two chunks on each of up to seven stages.
      const Overrides interleaved{
          fmt::format("model.virtual_pipeline_model_parallel_size={}", pipeline <= 7 ? 2 : 1)};
      const Overrides savings = every_saving + Overrides{"model.optim.name=adafactor"};
      std::vector<Overrides> variants{{"model.optim.sharded=false"},
                                      interleaved + Overrides{"model.optim.bucket_cap_mb=0.004"},
                                      savings,
                                      savings + interleaved};
      // Larger jobs are slow on a small machine, so they take turns at the variants.
      if (size > 6) variants = {variants[(size + tensor + pipeline) % variants.size()]};
      for (const Overrides& features : variants) {
        const deck::Config config = tiny_config(settings + features);
        exercise(config, parallel::make_grid(device(), ranks, config.layout));
      }
      const std::vector<Stream> streams = gather_streams(ranks, stream);
      EXPECT_FALSE(stream.empty());
      EXPECT_TRUE(all_finish(streams)) << size << " ranks, " << tensor << " x " << pipeline;
      ++replayed;
    }
  }
  if (world().rank() == 0) fmt::print("{} layouts replayed\n", replayed);
}

}  // namespace
}  // namespace proa::testing
