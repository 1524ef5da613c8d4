#include <cmath>
#include <set>

#include "support/golden.hpp"
#include "support/marked_text.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

deck::PretrainingConfig data_config(const std::string& mapping) {
  return tiny_config({"model.seq_length=512", "model.data={" + mapping + "}"}).pretraining;
}

Index count_sentinels(const Sample& sample) {
  return std::ranges::count_if(sample.source, [](Token token) { return token >= first_sentinel; });
}

/// UL2's five kinds of sample tell themselves apart.
std::string group_of(const Sample& sample) {
  const Token mode = sample.source.front() - first_mode;
  if (mode < 0 || mode > 2) return "all";
  if (mode < 2) return mode == 0 ? "R" : "S";
  if (count_sentinels(sample) > 20) return "X_short_dense";
  return std::ssize(sample.labels) - count_sentinels(sample) - 1 <= 76 ? "X_long_sparse"
                                                                       : "X_long_dense";
}

std::unique_ptr<data::Objective> golden_objective(const nlohmann::json& settings) {
  std::string mapping;
  for (const auto& [key, value] : settings.items())
    if (key != "seed" && key != "num_sentinel_tokens")
      mapping += (mapping.empty() ? "" : ",") + key + ":" + value.dump();
  data::ObjectiveTokens tokens = marks(settings["num_sentinel_tokens"]);
  for (Token id = 0; id < 200; ++id) tokens.continues_word.push_back(id % 10 == 5 || id % 10 >= 8);
  return data::make_objective(data_config(mapping), tokens);
}

TEST(Objectives, HaveNemosStatistics) {
  const auto cases = golden("span_statistics.json");
  ASSERT_EQ(cases.size(), 11);
  for (const auto& example : cases) {
    // Its statistics are of the samples that NeMo survived; here the others get fewer spans.
    if (example["name"] == "t5_target_overflow") continue;
    const auto objective = golden_objective(example["settings"]);
    data::Passage passage;
    for (int j = 0; j < example["document_length"]; ++j) passage.tokens.push_back(3 + j % 197);
    std::map<std::string, std::array<double, 3>> sums;
    for (int draw = 0; draw < 4000; ++draw) {
      const Sample sample = corrupted(*objective, passage, draw);
      auto& [count, sources, targets] = sums[group_of(sample)];
      ++count;
      sources += static_cast<double>(sample.source.size());
      targets += static_cast<double>(sample.labels.size());
    }
    for (const auto& [name, group] : example["groups"].items()) {
      SCOPED_TRACE(example["name"].get<std::string>() + " " + name);
      const auto [count, sources, targets] = sums.at(name);
      const double spread = 4 * std::sqrt(1 / count + 1 / group["samples"].get<double>());
      const auto &source = group["encoder_length"], &target = group["target_length"];
      // NeMo 1.11 gives a prefix LM one label more than seq_length_dec, and 1.23 does not.
      const double surplus = example["name"] == "t5_prefix_lm" ? 1 : 0;
      EXPECT_NEAR(sources / count, source["mean"], spread * source["std"].get<double>());
      EXPECT_NEAR(targets / count + surplus, target["mean"], spread * target["std"].get<double>());
    }
  }
}

TEST(Objectives, NoSamplePassesItsLengthsWhateverTheText) {
  for (const std::string settings :
       {"dataset_type:t5,masked_lm_prob:0.4,mean_ngram_size:2,seq_length_dec:20,short_seq_prob:0.3",
        "dataset_type:t5_prefix_lm,seq_length_dec:5",
        "dataset_type:bart,masked_lm_prob:0.9,delete_mask_prob:1",
        "dataset_type:ul2,extreme_min_ngram_size:4,extreme_mean_ngram_size:8,extreme_max_ngram_"
        "size:16",
        "dataset_type:denoising,denoising:{text_infilling:0.5,poisson_lambda:0.1}",
        "dataset_type:denoising,denoising:{token_deletion:1,document_rotation:1,token_masking:"
        "1}"}) {
    const deck::PretrainingConfig config = data_config("seq_length:32," + settings);
    const auto objective = data::make_objective(config, marks(7));
    for (Index draw = 0; draw < 6000; ++draw) {
      const Sample sample = corrupted(*objective, {counting(1 + draw % objective->window())}, draw);
      ASSERT_TRUE(!sample.source.empty() && std::ssize(sample.source) <= 32) << settings;
      ASSERT_TRUE(!sample.labels.empty() && std::ssize(sample.labels) <= config.target_length)
          << settings;
      ASSERT_TRUE(std::ranges::equal(std::span(sample.decoder_input).subspan(1),
                                     std::span(sample.labels).first(sample.labels.size() - 1)));
      ASSERT_LE(count_sentinels(sample), 7);
    }
  }
}

TEST(Objectives, T5CanMaskAnyPositionOfAShortTextAndLosesNothing) {
  const auto t5 = data::make_objective(data_config("masked_lm_prob:0.15"), marks(100));
  for (Index length = 1; length <= 30; ++length) {
    std::set<Token> masked;
    for (int draw = 0; draw < 340; ++draw) {
      const Sample sample = corrupted(*t5, {counting(length)}, draw);
      ASSERT_EQ(restored(sample), counting(length));
      masked.insert(sample.labels.begin(), sample.labels.end());
    }
    for (Token position = 0; position < length; ++position) EXPECT_TRUE(masked.contains(position));
  }
}

TEST(Objectives, WholeWordsStayWholeAndSeparatorsUnmasked) {
  data::ObjectiveTokens tokens = marks(100);
  tokens.special.sep = 30;
  for (Token id = 0; id < 100; ++id) tokens.continues_word.push_back(id % 3 != 0 && id != 31);
  const auto t5 = data::make_objective(data_config("whole_word_masking:true"), tokens);
  for (int draw = 0; draw < 300; ++draw) {
    const Tokens source = corrupted(*t5, {counting(100)}, draw).source;
    ASSERT_EQ(std::ranges::count(source, 30), 1);
    for (Token id = 1; id < 100; ++id)
      ASSERT_TRUE(!tokens.continues_word[id] ||
                  std::ranges::count(source, id) == std::ranges::count(source, id - 1));
  }
  tokens.continues_word.assign(100, true);
  const auto unspaced = data::make_objective(data_config("whole_word_masking:true"), tokens);
  EXPECT_GT(count_sentinels(corrupted(*unspaced, {counting(30)}, 1)), 0);
}

/// The means of the tokens that are lost, and of the marks that appear, in 2,000 tokens of text.
std::pair<double, double> lost_and_marks(const std::string& settings) {
  const auto objective = data::make_objective(
      data_config("seq_length:2002,seq_length_dec:2002," + settings), marks(999));
  constexpr int draws = 1000;
  double kept = 0, all = 0;
  for (int draw = 0; draw < draws; ++draw) {
    const Tokens source = corrupted(*objective, {counting(2000)}, draw).source;
    kept += static_cast<double>(
        std::ranges::count_if(source, [](Token token) { return token < mask_token; }));
    all += static_cast<double>(source.size());
  }
  return {2000 - kept / draws, (all - kept) / draws};
}

TEST(Objectives, RatesAndMeanSpansAreAsAsked) {
  const auto [infilled, spans] =
      lost_and_marks("dataset_type:denoising,denoising:{text_infilling:0.3}");
  EXPECT_EQ(infilled, 600);
  EXPECT_NEAR(infilled / spans, 3, 0.06);
  EXPECT_EQ(lost_and_marks("dataset_type:denoising,denoising:{token_masking:0.2}"),
            std::pair(400.0, 400.0));
  EXPECT_EQ(lost_and_marks("dataset_type:denoising,denoising:{token_deletion:0.1}"),
            std::pair(200.0, 0.0));
  // At a low rate, since NeMo's rule drops spans that overlap, and those are the longer ones.
  const auto [masked, sentinels] =
      lost_and_marks("masked_lm_prob:0.05,mean_ngram_size:1.5,max_ngram_size:50");
  EXPECT_EQ(masked, 100);
  EXPECT_NEAR(masked / sentinels, 1.5, 0.03);
}

TEST(Objectives, RotationStartsAnywhereAndShortSamplesComeAsOftenAsAsked) {
  const auto rotation = data::make_objective(
      data_config("dataset_type:denoising,denoising:{document_rotation:1}"), marks(0));
  const auto shortened = data::make_objective(data_config("short_seq_prob:0.25"), marks(100));
  std::set<Tokens> seen;
  int short_samples = 0;
  for (int draw = 0; draw < 1000; ++draw) {
    seen.insert(corrupted(*rotation, {counting(3)}, draw).source);
    short_samples += restored(corrupted(*shortened, {counting(510)}, draw)).size() < 510 ? 1 : 0;
  }
  EXPECT_EQ(seen, (std::set<Tokens>{{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}));
  EXPECT_NEAR(short_samples, 250, 50);
}

TEST(Objectives, WhatCannotWorkIsRefused) {
  const auto refused = [](const std::string& settings, const std::string& part) {
    return refuses([&] { data::make_objective(data_config(settings), marks(100)); }, {part});
  };
  EXPECT_TRUE(refused("seq_length:2048,seq_length_dec:2048,masked_lm_prob:0.5,mean_ngram_size:3",
                      "num_sentinel_tokens = 100"));
  EXPECT_TRUE(refused("masked_lm_prob:0.5", "seq_length_dec = 128"));
  EXPECT_TRUE(refused("dataset_type:ul2,seq_length_dec:128", "seq_length_dec = 128"));
  EXPECT_TRUE(refused("dataset_type:bart,seq_length_dec:128", "whole text"));
  EXPECT_TRUE(refused("dataset_type:denoising", "no noise"));
}

}  // namespace
}  // namespace proa::testing
