#include <algorithm>
#include <cmath>
#include <numeric>

#include "pipeline/executor.hpp"
#include "support/environment.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

TEST(Candidates, AreTheLikeliestInOrderWithTiesToTheFirst) {
  constexpr Index columns = 1000, limit = 777, count = 9;
  std::vector<float> logits = device().download(random_tensor(1, columns, 1));
  logits[700] = logits[3] = logits[256] = 6;
  logits[limit] = 8;
  Tokens order(limit);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Token token) { return -logits[token]; });
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit);
  const auto found = top_k(device(), device().upload(logits, columns), limit, count, {});
  for (Index i = 0; i < count; ++i) {
    EXPECT_EQ(found.at(i).token, order[i]);
    EXPECT_NEAR(found.at(i).log_probability, logits[order[i]] - std::log(sum), 1e-5);
  }
  EXPECT_LT(top_k(device(), device().upload(logits, columns), 2, 3, {}).back().token, 0);
}

TEST(Sampling, FollowsTheCutDistribution) {
  const std::vector<float> logits{std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F),
                                  9};
  const auto shares = [&](const generate::Sampling& sampling) {
    constexpr int draws = 2000;
    std::vector<float> counts(5);
    for (int i = 0; i < draws; ++i)
      counts.at(generate::draw_token(logits, 4, sampling, (i + 0.5) / draws).token) += 1.0F / draws;
    return counts;
  };
  EXPECT_LT(relative_error(shares({}), {0.1, 0.4, 0.2, 0.3, 0}), 0.005);
  EXPECT_LT(relative_error(shares({.top_k = 2}), {0, 4.0 / 7, 0, 3.0 / 7, 0}), 0.005);
  EXPECT_LT(relative_error(shares({.top_p = 0.75}), {0, 4.0 / 9, 2.0 / 9, 3.0 / 9, 0}), 0.005);
  EXPECT_LT(relative_error(shares({.top_k = 3, .top_p = 0.75}), {0, 4.0 / 7, 0, 3.0 / 7, 0}),
            0.005);
  EXPECT_LT(
      relative_error(shares({.temperature = 0.5}), {1.0 / 30, 16.0 / 30, 4.0 / 30, 9.0 / 30, 0}),
      0.005);
}

TEST(Search, RowsWithNoTokenAreNeverGeneratedHoweverLikely) {
  SoloLearner learner(tiny_config());
  std::vector<float> bias(tiny_vocabulary, 1e9);
  std::fill_n(bias.begin(), 10, 0);
  for (const model::Parameter* parameter : learner.stage().parameters().all())
    if (parameter->spec.name == "head/bias")
      device().copy_from_host(bias.data(), parameter->weight.local);
  for (const generate::Search& search :
       {generate::Search{}, generate::Search{12}, generate::Search{4, 0, generate::Sampling{}}})
    for (const auto& hypotheses :
         generate::decode(learner.stage(), random_prompts(5, 1), {1, 2, 10}, search))
      for (const generate::Hypothesis& hypothesis : hypotheses) {
        EXPECT_LT(std::ranges::max(hypothesis.tokens), 10);
        EXPECT_LT(hypothesis.log_probability, -1e8);
      }
}

void add_every_ending(const Tokens& start, Index limit, std::vector<generate::Hypothesis>& all) {
  for (Token token = 0; token < 4; ++token) {
    Tokens longer = start;
    longer.push_back(token);
    token == 2 || std::ssize(longer) == limit ? all.push_back({longer})
                                              : add_every_ending(longer, limit, all);
  }
}

TEST(Search, AWideBeamEqualsExhaustiveSearch) {
  SoloLearner learner(tiny_config());
  const generate::Prompt prompt{{5, 9, 7}, 4};
  std::vector<generate::Hypothesis> all;
  add_every_ending({}, prompt.limit, all);
  for (generate::Hypothesis& one : all)
    one.log_probability =
        pipeline::log_probabilities(learner.stage(), std::vector{sample_of(prompt, one)}, 1)
            .front();
  for (const double penalty : {0.0, 0.6, 6.0}) {
    std::ranges::sort(all, {}, [&](const generate::Hypothesis& one) {
      return -one.log_probability /
             std::pow((6.0 + static_cast<double>(one.tokens.size())) / 6, penalty);
    });
    EXPECT_EQ(tokens_of(generate::decode(learner.stage(), {prompt}, {1, 2, 4}, {200, penalty})),
              tokens_of({all}));
  }
}

TEST(Search, NoPromptAffectsAnother) {
  SoloLearner learner(tiny_config({"model.position_embedding_type=relative"}));
  const std::vector<generate::Prompt> prompts = random_prompts(64, 1);
  for (const generate::Search& search :
       {generate::Search{4, 0.6}, generate::Search{2, 0, generate::Sampling{}}}) {
    const auto together = generate::decode(learner.stage(), prompts, {1, 2, 6}, search);
    for (std::size_t i = 0; i < prompts.size(); ++i) {
      const auto alone = generate::decode(learner.stage(), {prompts[i]}, {1, 2, 6}, search);
      EXPECT_EQ(tokens_of(alone), tokens_of({together[i]}));
      EXPECT_EQ(alone[0][0].log_probability, together[i][0].log_probability);
    }
  }
}

}  // namespace
}  // namespace proa::testing
