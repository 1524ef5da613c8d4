#include "plan/measure_hardware.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/console.hpp"
#include "kernels/ops/adam.hpp"
#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/random_normal.hpp"
#include "model/layers/attention.hpp"

namespace proa::plan {
namespace {

class Bench {
 public:
  explicit Bench(parallel::Grid grid) : grid_(std::move(grid)), device_(grid_.device) {}

  /// The FLOP/s of a linear layer's three matmuls, excluding the time that `Estimate` adds for
  /// reading the weight.
  double matrix_rate(DType type, double memory_rate) const {
    const Index tokens = 512 * scale_, narrow = gpu_ ? 2048 : 512, wide = 4 * narrow;
    const Tensor x = random(tokens, narrow, type);
    const Tensor w = random(wide, narrow, type);
    const Tensor y = random(tokens, wide, type);
    const Tensor dx = device_.empty_like(x);
    const Tensor dw = device_.zeros(wide, narrow);
    const double all = seconds([&] {
      matmul(device_, {as_stored(x), transposed(w), y});
      matmul(device_, {as_stored(y), as_stored(w), dx});
      matmul(device_, {transposed(y), as_stored(x), dw, Write::add});
    });
    return static_cast<double>(6 * tokens * narrow * wide) /
           std::max(all - static_cast<double>(2 * w.bytes() + dw.bytes()) / memory_rate, all / 2);
  }

  double attention_rate(DType type) const {
    constexpr Index length = 256, heads = 8, width = 64 * heads;
    const model::Packed packed = sequences(type == DType::f32 ? 2 : 2 * scale_, length);
    const auto fresh = [&] { return random(packed.tokens, width, type); };
    const Attention attention{
        .q = fresh(),
        .k = fresh(),
        .v = fresh(),
        .queries = packed.sequences,
        .keys = packed.sequences,
        .heads = heads,
        .scale = 0.125F,
        .dropout = {.rate = 0.1F, .site = 1, .token_keys = packed.dropout_keys}};
    const AttentionGradients gradients{fresh(), fresh(), fresh()};
    return 6 * model::attention_work(static_cast<double>(packed.tokens), length, width, false) /
           seconds([&] {
             attend_backward(device_, attention, attend(device_, attention), attention.q,
                             gradients);
           });
  }

  double memory_rate() const {
    const auto fresh = [&] { return device_.zeros(4096 * scale_, 4096); };
    const AdamTensors tensors{fresh(), fresh(), fresh(), fresh()};
    return static_cast<double>(7 * tensors.weight.bytes()) /
           seconds([&] { adam_update(device_, {}, 0, {tensors}); });
  }

  double activation_rate() const {
    const model::Packed packed = sequences(4 * scale_, 256);
    const Tensor x = random(packed.tokens, 1024, DType::f32);
    const Tensor branch = random(packed.tokens, 1024, DType::f32);
    return static_cast<double>(3 * x.bytes()) / seconds([&] {
             add_dropped(device_, x, branch, {0.1F, 1, packed.dropout_keys});
           });
  }

  double kernel_overhead() const {
    constexpr int kernels = 200;
    const Tensor x = device_.zeros(1, 8);
    return seconds([&] {
             for (int kernel = 0; kernel < kernels; ++kernel) added(device_, x, x);
           }) /
           kernels;
  }

  /// Returns `fallback` if there is no second rank to measure against.
  Link link(const parallel::Communicator& ranks, Link fallback) const {
    const Index count = ranks.size();
    if (grid_.world.max(static_cast<double>(count)) == 1) return fallback;
    const auto sum_seconds = [&](const Tensor& values) {
      return seconds([&] {
        ranks.reduce_scatter(values).wait();
        ranks.all_gather(values).wait();
      });
    };
    const Tensor large = device_.zeros(count, divide_up(scale_ << 23, count));
    const Link unit{1, 0}, steps{HUGE_VAL, 1};
    const Index ranks_counted = std::max<Index>(count, 2);
    return {2 * unit.reduce_scatter_seconds(static_cast<double>(large.bytes()), ranks_counted) /
                sum_seconds(large),
            sum_seconds(device_.zeros(count, 1)) /
                (2 * steps.reduce_scatter_seconds(0, ranks_counted))};
  }

 private:
  Tensor random(Index rows, Index columns, DType type) const {
    const Tensor values = device_.empty(rows, columns);
    fill_normal(device_, 0, 0.1F, 0, columns, values);
    return converted(device_, values, type);
  }

  model::Packed sequences(Index count, Index length) const {
    const Tokens blank(length);
    return model::pack_sequences(device_, std::vector(count, &blank),
                                 std::vector<std::uint64_t>(count));
  }

  /// Times `work` repeatedly, and returns the slowest rank's median.
  template <class Work>
  double seconds(const Work& work) const {
    std::array<double, 25> tries{};
    for (double& time : tries) {
      device_.synchronize();
      const Stopwatch clock;
      work();
      device_.synchronize();
      time = clock.seconds();
    }
    std::ranges::sort(tries);
    return grid_.world.max(tries[tries.size() / 2]);
  }

  parallel::Grid grid_;
  const Device& device_;
  bool gpu_ = Runtime::uses_gpu();
  /// A GPU needs more work than a core before a clock can time it.
  Index scale_ = gpu_ ? 16 : 1;
};

}  // namespace

Index resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return Index{usage.ru_maxrss} * 1024;
}

Hardware measure_hardware(const parallel::ComputeContext& context,
                          const parallel::Communicator& world) {
  const parallel::Grid grid = context.grid({});
  const parallel::Communicator node = world.node();
  const Bench bench(grid);
  const bool gpu = Runtime::uses_gpu();
  Hardware found = nominal_hardware();
  found.name = context.description();
  found.ranks_per_node = static_cast<Index>(world.max(node.size()));
  found.memory = static_cast<double>(Runtime::total_memory()) /
                 static_cast<double>(gpu ? 1 : found.ranks_per_node);
  found.reserved = gpu ? 3 * 0x1p30 : world.max(static_cast<double>(resident_bytes()));
  found.memory_rate = bench.memory_rate();
  found.matrix = {bench.matrix_rate(DType::f32, found.memory_rate),
                  bench.matrix_rate(DType::bf16, found.memory_rate)};
  found.attention = {bench.attention_rate(DType::f32), bench.attention_rate(DType::bf16)};
  found.activation_rate = bench.activation_rate();
  found.kernel_overhead = bench.kernel_overhead();
  // Each node is identified by its lowest rank.
  found.node = bench.link(grid.data.split(static_cast<int>(-node.max(-world.rank()))), found.node);
  found.network = bench.link(grid.data.split(node.rank()), found.network);
  if (node.size() == world.size())
    note("Note: {} not measured, for want of a second {}. The figures given are only typical ones.",
         world.size() == 1 ? "the links are" : "the network is",
         world.size() == 1 ? "rank" : "node");
  return found;
}

}  // namespace proa::plan
