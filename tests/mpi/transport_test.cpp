#include <chrono>
#include <map>
#include <thread>

#include "kernels/ops/elementwise.hpp"
#include "kernels/runtime/phase.hpp"
#include "support/environment.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

/// Small whole numbers, whose sums are exact even in bf16.
std::vector<float> small_numbers(Index count, int factor) {
  std::vector<float> values(count);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(factor * (i % 7));
  return values;
}

Tensor own_numbers(Index count, DType type) {
  return converted(device(), device().upload(small_numbers(count, world().rank() + 1), 1), type);
}

std::vector<float> summed_numbers(Index count) {
  return small_numbers(count, world().size() * (world().size() + 1) / 2);
}

TEST(ParallelTransport, RingsSumAnyLengthsInEveryType) {
  for (const DType type : {DType::f32, DType::bf16, DType::f16}) {
    const auto transport = parallel::make_mpi_transport(world(), device(), type == DType::f16);
    // Fewer values than ranks, a length that does not divide, and one of several messages a part.
    const std::vector<Tensor> whole{own_numbers(3, type), own_numbers(1001, type),
                                    own_numbers(1'700'003, type)};
    const std::vector<Tensor> parted{own_numbers(Index{5} * world().size(), type),
                                     own_numbers(Index{150'001} * world().size(), type)};
    parallel::Request first = transport->all_reduce(whole);
    transport->reduce_scatter(parted).wait();
    transport->all_gather(parted).wait();
    first.wait();
    for (const std::vector<Tensor>& tensors : {whole, parted})
      for (const Tensor& tensor : tensors)
        EXPECT_TRUE(device().download(tensor) == summed_numbers(tensor.size())) << tensor.size();
  }
}

TEST(ParallelTransport, MovesOnWhileTheRankMakesNoCall) {
  const auto transport = parallel::make_mpi_transport(world(), device(), false);
  const Tensor values = own_numbers(1'000'000, DType::f32);
  const std::vector<float> expected = summed_numbers(values.size());
  parallel::Request request = transport->all_reduce({values});
  // Nothing but a test may look at a tensor while it travels.
  bool has_arrived = false;
  for (int look = 0; look < 2000 && !has_arrived; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    has_arrived = device().download(values) == expected;
  }
  EXPECT_TRUE(has_arrived);
  request.wait();
}

/// Notes in which phase each collective starts, and in which it is waited for.
class PhaseRecorder : public parallel::Transport {
 public:
  PhaseRecorder(const parallel::Communicator& ranks, std::map<std::string, int>& counts)
      : inner_(parallel::make_mpi_transport(ranks, device(), false)), counts_(counts) {}

  parallel::Request all_reduce(const std::vector<Tensor>& tensors) override {
    return inner_->all_reduce(tensors);
  }
  parallel::Request reduce_scatter(const std::vector<Tensor>& tensors) override {
    return noted("reduction", inner_->reduce_scatter(tensors));
  }
  parallel::Request all_gather(const std::vector<Tensor>& tensors) override {
    return noted("gather", inner_->all_gather(tensors));
  }
  parallel::Request broadcast(const Tensor& tensor, int root) override {
    return inner_->broadcast(tensor, root);
  }
  parallel::Request exchange(const std::vector<parallel::Message>& sends,
                             const std::vector<parallel::Message>& receives) override {
    return inner_->exchange(sends, receives);
  }
  bool queueing_delays_other_groups() const override { return false; }

 private:
  static std::string outermost_phase() {
    const std::string phases = Phase::open_phases();
    return phases.substr(0, phases.find(" > "));
  }

  parallel::Request noted(const std::string& kind, parallel::Request request) {
    ++counts_[kind + " starts in " + outermost_phase()];
    return parallel::Request([this, kind, request]() mutable {
      ++counts_[kind + " ends in " + outermost_phase()];
      request.wait();
    });
  }

  std::unique_ptr<parallel::Transport> inner_;
  std::map<std::string, int>& counts_;
};

TEST(ParallelOverlap, EveryStageGathersDuringForwardAndReducesDuringBackward) {
  std::map<std::string, int> counts;
  parallel::Communicator ranks = world().split(0);
  ranks.connect_groups_by([&](const parallel::Communicator& group) {
    return std::make_unique<PhaseRecorder>(group, counts);
  });
  const deck::Config config =
      tiny_config({"model.pipeline_model_parallel_size=2", "model.optim.bucket_cap_mb=0.001"});
  train::Learner learner(config, tiny_vocabulary,
                         parallel::make_grid(device(), ranks, config.layout));
  learner.stage().weights().initialize(1);
  learner.step(random_samples(4, 1), 1, 0.01);
  counts.clear();
  learner.step(random_samples(4, 2), 2, 0.01);

  const auto buckets = std::ssize(learner.stage().weights().buckets());
  EXPECT_GT(buckets, 6);
  EXPECT_EQ(counts["gather ends in forward"], buckets);
  // The embedding's gradient is finished only when backward is.
  EXPECT_GE(counts["reduction starts in backward"], buckets - 1);
  EXPECT_EQ(counts["reduction ends in summing gradients"], buckets);
}

TEST(ParallelTransport, StagingThroughTheHostMovesTheSameValues) {
  const auto transport = parallel::make_mpi_transport(world(), device(), true);
  const int rank = world().rank(), size = world().size();
  const auto own = [&] {
    return device().upload(std::vector<float>(5, static_cast<float>(rank)), 1);
  };
  const Tensor sum = own(), root = own(), neighbour = own();
  transport->all_reduce({sum}).wait();
  const Tensor parts = device().upload(std::vector<float>(size, static_cast<float>(rank)), 1);
  transport->reduce_scatter({parts}).wait();
  transport->all_gather({parts}).wait();
  EXPECT_EQ(device().download(parts), std::vector(size, device().download(sum)[0]));
  transport->broadcast(root, 2).wait();
  transport->exchange({{own(), (rank + 1) % size}}, {{neighbour, (rank + size - 1) % size}}).wait();
  EXPECT_EQ(device().download(sum)[4], size * (size - 1) / 2);
  EXPECT_EQ(device().download(root)[4], 2);
  EXPECT_EQ(device().download(neighbour)[4], (rank + size - 1) % size);
}

}  // namespace
}  // namespace proa::testing
