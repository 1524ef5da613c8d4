// The cut, the simulator and the balancing of tokens.
#include "plan/cut.hpp"

#include <numeric>

#include "base/balance.hpp"
#include "plan/simulation.hpp"
#include "support/environment.hpp"
#include "support/properties.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

using CostOf = std::function<double(Range, Index part)>;

double best_by_brute_force(Range items, Index part, Index parts, const CostOf& cost) {
  if (part + 1 == parts) return cost(items, part);
  double best = HUGE_VAL;
  for (Index count = 1; count + parts - part - 1 <= items.count; ++count)
    best = std::min(best, std::max(cost({items.first, count}, part),
                                   best_by_brute_force({items.first + count, items.count - count},
                                                       part + 1, parts, cost)));
  return best;
}

double slowest(const std::vector<Range>& runs, const CostOf& cost) {
  double worst = runs.empty() ? HUGE_VAL : 0;
  for (Index part = 0, next = 0; part < std::ssize(runs); next = runs[part++].end()) {
    EXPECT_TRUE(runs[part].first == next && runs[part].count > 0);
    worst = std::max(worst, cost(runs[part], part));
  }
  return worst;
}

RC_GTEST_PROP(Cut, IsAsGoodAsBruteForceWithinAnyLimit, ()) {
  const Index items = *rc::gen::inRange<Index>(1, 12),
              parts = *rc::gen::inRange<Index>(1, items + 1);
  const auto draw = [&] {
    return *rc::gen::container<std::vector<int>>(items, rc::gen::inRange(0, 20));
  };
  const std::vector<int> times = draw(), sizes = draw();
  const Index limit = *rc::gen::inRange(10, 200);
  const auto sum = [](const std::vector<int>& all, Range run) {
    return std::accumulate(&all[run.first], all.data() + run.end(), 0);
  };
  const auto fits = [&](Range run, Index part) {
    return sum(sizes, run) * (parts - part) <= limit;
  };
  const CostOf cost = [&](Range run, Index part) {
    return fits(run, part) ? sum(times, run) : HUGE_VAL;
  };
  const std::vector<Range> runs = plan::balanced_cut(
      {0, items}, parts, [&](Range run) { return sum(times, run); }, fits);
  RC_ASSERT(slowest(runs, cost) == best_by_brute_force({0, items}, 0, parts, cost));
}

deck::Config lopsided(const Overrides& more) {
  return tiny_config(Overrides{"model.encoder.num_layers=12", "model.hidden_size=1024",
                               "model.ffn_hidden_size=4096", "model.seq_length=512",
                               "model.pipeline_model_parallel_size=4"} +
                     more);
}

TEST(Cut, OfALopsidedModelWithAHugeVocabularyIsTheBestOfAll) {
  std::set<Index> second_stages;
  for (const Overrides& setting : {Overrides{},
                                   {"model.mean_lengths=[500,10]"},
                                   {"model.mean_lengths=[500,10]", "model.memory_limit_gib=4.4"}}) {
    const deck::Config config = lopsided(setting);
    const model::Model model(config.model, 250'000);
    const plan::Estimate estimate(model, config, plan::nominal_hardware(), 1);
    const CostOf cost = [&](Range run, Index stage) {
      return estimate.memory({run}, stage, 0).total() <= estimate.memory_limit()
                 ? estimate.times(run).total()
                 : HUGE_VAL;
    };
    const std::vector<Range> stages = plan::cut_into_stages(estimate).chunks;
    EXPECT_LT(slowest(stages, cost), HUGE_VAL);
    EXPECT_EQ(slowest(stages, cost), best_by_brute_force({0, model.size()}, 0, 4, cost));
    second_stages.insert(stages[1].first);
  }
  EXPECT_GT(second_stages.size(), 1) << "lengths and memory move the cut";
}

// With equal stages, and nothing but products that takes time, the papers' formulas hold.
TEST(Simulation, HasTheTextbookBubbles) {
  plan::Hardware ideal = plan::nominal_hardware();
  ideal.attention.fp32 = ideal.memory_rate = ideal.activation_rate = ideal.node.rate =
      ideal.network.rate = HUGE_VAL;
  ideal.kernel_overhead = ideal.node.latency = ideal.network.latency = 0;
  for (const auto& [schedule, bubble] : {std::pair{"1f1b", 3 * 3}, {"zero_bubble", 3}}) {
    const deck::Config config = lopsided(
        {"model.global_batch_size=16", std::string("model.pipeline_schedule=") + schedule});
    const model::Model model(config.model, 100);
    const plan::Estimate estimate(model, config, ideal, 1);
    const double forward = estimate.times({1, 6}).forward;
    EXPECT_NEAR(
        plan::simulate_step(estimate, {{{1, 6}, {7, 6}, {13, 6}, {19, 6}}, 4}).seconds / forward,
        8 * 3 + bubble, 1e-9)
        << schedule;
  }
  // Interleaving keeps the bubble at 3 forwards and backwards, but now of chunks and not of stages.
  const deck::Config config = lopsided({"model.global_batch_size=16"});
  const model::Model model(config.model, 100);
  const plan::Estimate estimate(model, config, ideal, 1);
  model::PipelineCut thirds{.stages = 4};
  for (Index layer = 0; layer < 12; ++layer) thirds.chunks.push_back({1 + 2 * layer, 2});
  EXPECT_NEAR(plan::simulate_step(estimate, thirds).seconds / estimate.times({1, 2}).forward,
              8 * 3 * 3 + 3 * 3, 1e-9);
}

RC_GTEST_PROP(Balance, KeepsEveryItemAndEvensFullSharesToWithinOne, ()) {
  const Index parts = *rc::gen::inRange<Index>(1, 9), each = *rc::gen::inRange<Index>(1, 9);
  const auto sizes =
      *rc::gen::container<std::vector<Index>>(parts * each, rc::gen::inRange<Index>(1, 100));
  std::vector<Index> order = balanced_order(sizes, parts), loads(parts);
  for (Index place = 0; place < parts * each; ++place) loads[place / each] += sizes[order[place]];
  RC_ASSERT(std::ranges::max(loads) - std::ranges::min(loads) <= std::ranges::max(sizes));
  RC_ASSERT(std::set(order.begin(), order.end()).size() == sizes.size());
}

}  // namespace
}  // namespace proa::testing
