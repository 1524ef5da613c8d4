
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/words.hpp"
#include "generate/search.hpp"
#include "kernels/ops/elementwise.hpp"
#include "model/layers/position_bias.hpp"
#include "pipeline/executor.hpp"
#include "support/environment.hpp"
#include "support/properties.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

Overrides drawn_model() {
  Random random(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())));
  Overrides options = random_model(random);
  RC_LOG() << join(options, " ") << '\n';
  return options;
}

std::vector<float> observed(train::Learner& learner, const std::vector<Sample>& samples,
                            std::string_view name, bool training) {
  std::vector<float> values;
  const auto observe = [&](std::string_view seen, const Tensor& tensor) {
    if (seen == name) values = device().download(tensor);
  };
  pipeline::run_passes(learner.stage(), samples, {std::ssize(samples), training, 1, observe});
  return values;
}

RC_GTEST_PROP(Model, GradientsOfAnyModelMatchFiniteDifferences, ()) {
  SoloLearner learner(tiny_config(drawn_model()));
  const Disagreement worst = check_finite_differences(learner);
  RC_LOG() << worst.tensor;
  RC_ASSERT(worst.error < 1);
}

RC_GTEST_PROP(Model, CachedDecodingOfAnyModelEqualsWholePasses, ()) {
  SoloLearner learner(tiny_config(drawn_model()));
  const std::vector<generate::Prompt> prompts = random_prompts(4, 2);
  const generate::LogitRules tokens{1, 2, tiny_vocabulary - 3};
  const auto greedy = generate::decode(learner.stage(), prompts, tokens);
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    const Sample sample = sample_of(prompts[i], greedy[i].at(0));
    const std::vector<float> logits = observed(learner, {sample}, "logits", false);
    RC_ASSERT(sample.labels.back() == tokens.eos || std::ssize(sample.labels) == prompts[i].limit);
    for (Index step = 0; step < std::ssize(sample.labels); ++step) {
      const auto row = logits.begin() + step * tiny_vocabulary;
      RC_ASSERT(sample.labels[step] < tokens.count);
      RC_ASSERT(row[sample.labels[step]] > *std::max_element(row, row + tokens.count) - 1e-4F);
    }
  }
}

RC_GTEST_PROP(Model, TheScoresOfBeamsAndSamplesEqualWholePasses, ()) {
  SoloLearner learner(tiny_config(drawn_model()));
  const std::vector<generate::Prompt> prompts = random_prompts(3, 2);
  for (const generate::Search& search :
       {generate::Search{5, 0.6}, generate::Search{3, 0, generate::Sampling{}}}) {
    const auto found = generate::decode(learner.stage(), prompts, {1, 2, 9}, search);
    for (std::size_t i = 0; i < prompts.size(); ++i) {
      RC_ASSERT(std::ssize(found[i]) == search.width);
      for (const generate::Hypothesis& hypothesis : found[i]) {
        const double whole = pipeline::log_probabilities(
                                 learner.stage(), std::vector{sample_of(prompts[i], hypothesis)}, 1)
                                 .front();
        RC_ASSERT(std::abs(hypothesis.log_probability - whole) < 1e-4 * (1 - whole));
      }
    }
  }
}

TEST(Model, TheFiniteDifferenceCheckCatchesAWrongGradient) {
  // In fp16 the stored gradients carry the loss scale.
  SoloLearner learner(tiny_config({"trainer.precision=16", "model.native_amp_init_scale=1.2"}));
  EXPECT_GT(check_finite_differences(learner, "final_norm/weight").error, 1);
}

TEST(Model, OneRelativeTableServesAStackAndGathersAllItsGradient) {
  SoloLearner learner(
      tiny_config({"model.num_layers=4", "model.position_embedding_type=relative"}));
  EXPECT_EQ(std::ranges::count_if(learner.stage().parameters().all(),
                                  [](const model::Parameter* parameter) {
                                    return parameter->spec.name.ends_with("relative_bias/weight");
                                  }),
            2);
  EXPECT_LT(check_finite_differences(learner, "relative_bias").error, 1);
}

TEST(Model, PackedSequencesGiveWhatTheyGiveAlone) {
  const Overrides options{"model.position_embedding_type=relative", "model.seq_length=513"};
  SoloLearner packed(tiny_config(options + Overrides{"model.micro_batch_size=4"}));
  SoloLearner alone(tiny_config(options + Overrides{"model.micro_batch_size=1"}));
  std::vector<Sample> samples{random_sample(1, 513, 1), random_sample(7, 64, 2),
                              random_sample(64, 7, 3), random_sample(513, 1, 4)};
  const train::StepResult together = packed.compute_gradients(samples);
  EXPECT_NEAR(together.loss, alone.compute_gradients(samples).loss, 1e-6);
  EXPECT_LT(compare_gradients(packed, alone).error, 1e-5);
  EXPECT_EQ(together.tokens, 2 * (1 + 7 + 64 + 513));

  std::vector<float> before = observed(packed, samples, "token_loss", true);
  samples[1] = random_sample(7, 64, 99);
  std::vector<float> after = observed(packed, samples, "token_loss", true);
  EXPECT_NE(before, after);
  for (auto* losses : {&before, &after})
    losses->erase(losses->begin() + 513, losses->begin() + 513 + 64);
  EXPECT_EQ(before, after);
}

TEST(Model, EachDropoutActsInTrainingOnly) {
  const Overrides none{"model.hidden_dropout=0", "model.attention_dropout=0",
                       "model.ffn_dropout=0"};
  const std::vector<Sample> samples = random_samples(3, 1);
  SoloLearner plain(tiny_config(none));
  const std::vector<float> expected = observed(plain, samples, "token_loss", true);
  for (const std::string key :
       {"embedding_dropout", "decoder.hidden_dropout", "encoder.attention_dropout",
        "decoder.attention_dropout", "encoder.ffn_dropout", "label_smoothing"}) {
    SoloLearner learner(tiny_config(none + Overrides{"model." + key + "=0.3"}));
    EXPECT_GT(relative_error(observed(learner, samples, "token_loss", true), expected), 1e-3)
        << key;
    EXPECT_EQ(observed(learner, samples, "token_loss", false), expected) << key;
  }
}

TEST(Model, InitialWeightsHaveNemosDeviations) {
  train::Learner learner(
      tiny_config({"model.hidden_size=128", "model.ffn_hidden_size=128",
                   "model.encoder.num_layers=8", "model.decoder.init_method_std=0.04",
                   "model.embedding_init_method_std=0.5",
                   "model.share_decoder_tokens_head_embeddings=false"}),
      128, parallel::Grid{device()});
  learner.stage().weights().initialize(1);
  std::map<std::string, double> spread;
  for (const parallel::ShardedTensor& weight : learner.stage().parameters().weights())
    spread[weight.name] = std::sqrt(model::square_sums(device(), {weight.local})[0] /
                                    static_cast<double>(weight.whole_size()));
  for (const auto& [name, expected] : {std::pair{"embedding/words/weight", 0.5},
                                       {"encoder/layers/0/self_attention/key/weight", 0.02},
                                       {"encoder/layers/7/mlp/down/weight", 0.02 / 4},
                                       {"decoder/layers/1/cross_attention/output/weight", 0.02},
                                       {"head/weight", 0.04},
                                       {"decoder/final_norm/weight", 1.0},
                                       {"encoder/layers/0/mlp/up/bias", 0.0}})
    EXPECT_NEAR(spread.at(name), expected, 0.03 * expected) << name;
}

TEST(Model, ActivationsNear100000StayFiniteInBf16AndAreSkippedInFp16) {
  for (const std::string precision : {"bf16", "16"}) {
    SoloLearner learner(
        tiny_config({"trainer.precision=" + precision, "model.native_amp_init_scale=1"}));
    for (const model::Parameter* parameter : learner.stage().parameters().all())
      if (parameter->spec.name == "encoder/layers/0/mlp/up/bias")
        fill(device(), 1e5, parameter->weight.local);
    EXPECT_EQ(learner.step(random_samples(3, 1), 1, 0.01).overflow.empty(), precision == "bf16");
    for (const parallel::ShardedTensor& tensor : learner.tensors())
      EXPECT_TRUE(std::isfinite(model::square_sums(device(), {tensor.local})[0])) << tensor.name;
  }
}

TEST(Model, ASteadyStepAllocatesNothing) {
  SoloLearner learner(tiny_config({"model.position_embedding_type=relative"}));
  const std::vector<Sample> samples = random_samples(5, 1);
  for (Index step = 1; step <= 3; ++step) learner.step(samples, step, 0.01);
  const Index before = device().memory().allocations;
  learner.step(samples, 4, 0.01);
  EXPECT_EQ(device().memory().allocations, before);
}

TEST(PositionBias, BucketsStartWhereT5sDo) {
  const auto starts = [](bool two_sided) {
    std::vector<Index> found;
    for (Index distance = two_sided ? 8 : 16; distance < 300; ++distance)
      if (model::relative_bucket(-distance, two_sided, 32, 128) !=
          model::relative_bucket(1 - distance, two_sided, 32, 128))
        found.push_back(distance);
    return found;
  };
  EXPECT_EQ(starts(true), (std::vector<Index>{8, 12, 16, 23, 32, 46, 64, 91}));
  EXPECT_EQ(starts(false),
            (std::vector<Index>{16, 19, 21, 24, 27, 31, 35, 40, 46, 52, 59, 67, 77, 87, 99, 113}));
}

}  // namespace
}  // namespace proa::testing
