#include "checkpoint/ranking.hpp"

#include <cmath>

#include "support/environment.hpp"

namespace proa::testing {
namespace {

TEST(EarlyStopping, TakesNoGainFromAStepThatRankingLeavesOut) {
  const checkpoint::EarlyStopping rule{.on = true, .monitor = {"val_bleu", true}, .patience = 1};
  checkpoint::MetricHistory history;
  history.add({1, {{"val_bleu", 10}, {"val_loss", 2}}});
  history.add({2, {{"val_bleu", 20}, {"val_loss", NAN}}});
  EXPECT_EQ(checkpoint::rank_steps(rule.monitor, history, {}, checkpoint::present_data_hash({})),
            std::vector<Index>{1});
  EXPECT_TRUE(checkpoint::has_stopped_improving(rule, history, {}));
}

}  // namespace
}  // namespace proa::testing
