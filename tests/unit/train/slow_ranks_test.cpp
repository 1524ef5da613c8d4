#include "train/run/slow_ranks.hpp"

#include "support/environment.hpp"

namespace proa::testing {
namespace {

using Stretch = std::vector<train::SlowRankDetector::Work>;

/// Two stages of four ranks, on hosts of two ranks each.
std::vector<std::string> warnings_after(const std::vector<Stretch>& stretches) {
  train::SlowRankDetector detector({"a", "a", "b", "b", "c", "c", "d", "d"}, 4);
  std::vector<std::string> warnings;
  for (const Stretch& stretch : stretches)
    if (const std::string warning = detector.observe(stretch); !warning.empty())
      warnings.push_back(warning);
  return warnings;
}

/// The second stage has more to do than the first, which makes none of its ranks slow.
Stretch healthy() { return {{2, 9}, {2.1, 9}, {2, 9}, {2, 9}, {3, 9}, {3, 9}, {3.2, 9}, {3, 9}}; }

TEST(SlowRanks, OneThatStaysSlowIsNamedOnce) {
  Stretch slow = healthy();
  slow[5].seconds = 4.5;
  EXPECT_EQ(warnings_after(std::vector(6, slow)),
            std::vector<std::string>{"rank 5 on c takes 50% longer to compute than its peers, step "
                                     "after step, and the whole job waits."});
  EXPECT_TRUE(warnings_after({slow, slow, healthy(), slow, slow, healthy()}).empty());
}

TEST(SlowRanks, AHostIsNamedIfAllItsRanksAreSlow) {
  Stretch slow = healthy();
  slow[2].seconds = slow[3].seconds = 2.6;
  const std::vector<std::string> warnings = warnings_after(std::vector(3, slow));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("ranks 2-3 on b take up to 24% longer")) << warnings[0];
  EXPECT_NE(warnings[0].find("Every rank on b is slow"), std::string::npos);
}

TEST(SlowRanks, UnevenWorkIsNotSlowness) {
  Stretch uneven = healthy();
  uneven[0] = {4, 18};   // twice the samples
  uneven[4] = {1, 1};    // so few that the update dominates
  uneven[5] = {0.5, 0};  // none at all
  EXPECT_TRUE(warnings_after(std::vector(5, uneven)).empty());
}

}  // namespace
}  // namespace proa::testing
