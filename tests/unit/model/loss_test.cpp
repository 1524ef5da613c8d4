#include "model/losses/loss.hpp"

#include "support/golden.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

TEST(Losses, MatchPyTorchWithZLossRDropAndATeacher) {
  const auto cases = golden("training_methods.json")["losses"];
  ASSERT_EQ(cases.size(), 5);
  for (const auto& example : cases) {
    const auto& settings = example["settings"];
    const model::ModelConfig config{.z_loss = settings["z_loss"],
                                    .r_drop = settings["r_drop"],
                                    .teacher_loss = {settings["weight"], settings["temperature"]}};
    const auto loss = model::make_loss(model::Prediction::token, config);
    const auto matrix = [&](const char* name) {
      return device().upload(example[name].get<std::vector<float>>(), 7);
    };
    const model::LossInput input{
        .logits = matrix("logits"),
        .targets = device().upload(example["labels"].get<std::vector<std::int32_t>>(), 1),
        .training = true,
        .teacher_logits = matrix("teacher")};
    const model::LossOutput output = loss->forward(device(), input);
    model::LossInput fused = input;
    fused.logits = matrix("logits");
    const Tensor losses = loss->forward_and_backward(device(), fused, 1, fused.logits);
    EXPECT_LT(relative_error(device().download(losses), example["losses"]), 2e-6) << settings;
    EXPECT_LT(relative_error(device().download(fused.logits), example["gradient"]), 2e-6)
        << settings;
    EXPECT_LT(relative_error(device().download(output.losses), example["losses"]), 2e-6)
        << settings;
    loss->backward(device(), input, output, 1, input.logits);
    EXPECT_LT(relative_error(device().download(input.logits), example["gradient"]), 2e-6)
        << settings;
  }
}

TEST(Losses, RDropChangesNothingWithoutDropoutAndAddsToTheLossWithIt) {
  const Overrides no_dropout{"model.hidden_dropout=0", "model.attention_dropout=0",
                             "model.ffn_dropout=0"};
  const std::vector<Sample> samples = random_samples(5, 1);
  const auto loss_with = [&](const std::string& alpha) {
    return SoloLearner(tiny_config({"model.r_drop=" + alpha})).compute_gradients(samples).loss;
  };
  SoloLearner plain(tiny_config(no_dropout));
  SoloLearner doubled(
      tiny_config(no_dropout + Overrides{"model.r_drop=5", "model.loss_chunk_tokens=3"}));
  EXPECT_NEAR(doubled.compute_gradients(samples).loss, plain.compute_gradients(samples).loss, 1e-5);
  EXPECT_LT(compare_gradients(doubled, plain).error, 1e-4);
  EXPECT_GT(loss_with("5"), loss_with("1") + 1e-3);
}

TEST(Losses, ValidationHasNoneOfTheirRegularisers) {
  const std::vector<Sample> samples = random_samples(5, 1);
  EXPECT_EQ(SoloLearner(tiny_config({"model.r_drop=5", "model.z_loss=0.1"})).loss_of(samples),
            SoloLearner(tiny_config()).loss_of(samples));
}

}  // namespace
}  // namespace proa::testing
