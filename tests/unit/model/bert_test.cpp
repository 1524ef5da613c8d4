// The backward pass of BERT's pre-training, against finite differences.
#include "support/environment.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

const Overrides bert{"model.data.dataset_type=bert"};

void expect_right_gradients(train::Learner& learner) {
  const Disagreement worst = check_finite_differences(learner);
  EXPECT_LT(worst.error, 1) << worst.tensor;
}

TEST(Bert, TheGradientsOfBothHeadsMatchFiniteDifferences) {
  for (const std::string block : {"post_ln", "pre_ln"}) {
    SoloLearner learner(
        tiny_config(bert + Overrides{"model.encoder.transformer_block_type=" + block}));
    expect_right_gradients(learner);
    // These fail if the model has no such tensors.
    EXPECT_LT(check_finite_differences(learner, "head/transform").error, 1);
    EXPECT_LT(check_finite_differences(learner, "head/next_sentence").error, 1);
  }
}

TEST(Bert, TheGradientsUnderLayerDroppingMatchFiniteDifferences) {
  SoloLearner learner(tiny_config(bert + Overrides{"model.encoder.transformer_block_type=pre_ln",
                                                   "model.encoder.num_layers=4",
                                                   "model.progressive_layer_drop.enabled=true",
                                                   "model.progressive_layer_drop.theta=0.3"}));
  const std::vector<Sample> samples = random_bert_samples(3, 1);
  ASSERT_NE(learner.compute_gradients(samples, 1).loss,
            learner.compute_gradients(samples, 100'000).loss)
      << "no layer was dropped";
  expect_right_gradients(learner);
}

}  // namespace
}  // namespace proa::testing
