#include <cmath>

#include "support/golden.hpp"
#include "support/tiny_model.hpp"
#include "train/optim/learning_rate.hpp"

namespace proa::testing {
namespace {

TEST(LearningRate, MatchesNemosSchedules) {
  const auto cases = golden("schedules.json")["cases"];
  ASSERT_EQ(cases.size(), 20);
  for (const auto& example : cases) {
    const deck::Config config = tiny_config({"model.optim.lr=" + example["lr"].dump(), [&] {
                                               std::string mapping = example["sched"].dump();
                                               std::erase(mapping, '"');
                                               return "model.optim.sched=" + mapping;
                                             }()});
    const train::LearningRate rate(config.optimizer, example["max_steps"]);
    for (std::size_t i = 0; i < example["steps"].size(); ++i) {
      const double expected = example["expected"][i];
      EXPECT_NEAR(rate.after(example["steps"][i]), expected, 1e-12 * expected + 1e-20)
          << example["sched"] << " at " << example["steps"][i];
    }
  }
}

TEST(Optimizers, MatchOutsideImplementationsForTwentySteps) {
  const auto reference = golden("optimizers.json");
  ASSERT_EQ(reference["cases"].size(), 4);
  for (const auto& example : reference["cases"]) {
    const deck::OptimizerConfig config =
        tiny_config(example["overrides"].get<Overrides>()).optimizer;
    const parallel::Grid grid{device()};
    model::ParameterSet parameters({});
    for (const auto& tensor : reference["tensors"])
      parameters.declare({tensor["name"],
                          tensor["shape"],
                          model::Split::none,
                          {.values = tensor["start"]},
                          tensor["decays"]});
    model::WeightStore weights(parameters, grid, {.cut = {{{0, 1}}}}, DType::f32);
    const model::GradientBuffers gradients(weights);
    weights.initialize(0);
    const auto optimizer = train::make_optimizer(config, grid, parameters);
    for (Index step = 0; step < 20; ++step) {
      for (std::size_t i = 0; i < parameters.all().size(); ++i) {
        std::vector<float> doubled = reference["tensors"][i]["gradients"][step];
        for (float& value : doubled) value *= 2;
        device().copy_from_host(doubled.data(), parameters.all()[i]->own.gradient);
      }
      optimizer->update({step + 1, config.learning_rate, 0.5});
    }
    for (std::size_t i = 0; i < parameters.all().size(); ++i)
      EXPECT_LT(
          relative_error(device().download(parameters.all()[i]->weight.local), example["ends"][i]),
          2e-6)
          << example["source"] << " " << i;
  }
}

TEST(Optimizers, MuonMatchesPyTorchs) {
  const auto cases = golden("training_methods.json")["muon"];
  ASSERT_EQ(cases.size(), 3);
  for (const auto& example : cases) {
    const std::vector<float> start = example["start"];
    const parallel::Grid grid{device()};
    model::ParameterSet parameters({});
    model::ParameterBuffer& matrix =
        parameters.declare({"matrix", example["shape"], model::Split::none, {.values = start}});
    matrix.is_matmul_weight = matrix.is_layer_weight = true;
    model::WeightStore weights(parameters, grid, {.cut = {{{0, 1}}}}, DType::f32);
    const model::GradientBuffers gradients(weights);
    weights.initialize(0);
    const auto optimizer =
        train::make_optimizer(tiny_config({"model.optim.name=muon"}).optimizer, grid, parameters);
    Index number = 0;
    for (const std::vector<float> gradient : example["gradients"]) {
      device().copy_from_host(gradient.data(), matrix.parts[0].own.gradient);
      optimizer->update({++number, 0.05, 1});
    }
    // The weights' own size would hide an error in the step. PyTorch iterates in bf16.
    const auto moved = [&](std::vector<float> end) {
      for (std::size_t i = 0; i < end.size(); ++i) end[i] -= start[i] * std::pow(0.995F, 6.0F);
      return end;
    };
    EXPECT_LT(relative_error(moved(device().download(matrix.value)), moved(example["end"])), 0.03)
        << example["shape"];
  }
}

TEST(LearningRate, WarmupStableDecayMatchesTransformers) {
  const auto cases = golden("training_methods.json")["schedules"];
  ASSERT_EQ(cases.size(), 3);
  for (const auto& example : cases) {
    const deck::Config config = tiny_config(
        {"model.optim={lr:0.5,sched:{name:WarmupStableDecay,cooldown_steps:6,min_lr:0.05}}",
         "model.optim.sched.cooldown_shape=" + example["shape"].get<std::string>()});
    const train::LearningRate rate(config.optimizer, 20);
    for (Index step = 0; step < 20; ++step)
      EXPECT_NEAR(rate.after(step), example["rates"][step], 1e-12) << example["shape"] << step;
  }
}

TEST(Optimizers, LambClampsItsTrustRatio) {
  const auto moved = [](const Overrides& options) {
    SoloLearner learner(tiny_config(options + Overrides{"model.optim.weight_decay=0"}));
    const Tensor weight = learner.stage().parameters().all().back()->weight.local;
    const float before = device().download(weight)[0];
    learner.step(random_samples(3, 1), 1, 0.1);
    return device().download(weight)[0] - before;
  };
  EXPECT_NEAR(moved({"model.optim={name:lamb,min_coeff:0,max_coeff:0.01}"}) / moved({}), 0.01,
              1e-5);
  EXPECT_NEAR(moved({"model.optim={name:lamb,min_coeff:3}"}) / moved({}), 3, 1e-5);
}

TEST(Clipping, ScalesTheGradientToTheLimit) {
  for (const double limit : {0.25, 1e6}) {
    SoloLearner learner(tiny_config({fmt::format("trainer.gradient_clip_val={}", limit)}));
    const double norm = learner.step(random_samples(3, 1), 1, 0.01).gradient_norm;
    double squares = 0;
    for (const parallel::ShardedTensor& tensor : learner.tensors())
      if (tensor.name.starts_with("optimizer/first_moment"))
        squares += model::square_sums(device(), {tensor.local})[0];
    EXPECT_GT(norm, 0.25);
    EXPECT_NEAR(std::sqrt(squares) / 0.1, std::min(limit, norm), 1e-5);
  }
}

TEST(Freezing, LeavesThoseWeightsAloneAndTheirGradientsOutOfTheNorm) {
  for (const std::string optimizer : {"fused_adam", "lamb", "adafactor"}) {
    deck::Config config = tiny_config({"model.optim.name=" + optimizer});
    SoloLearner unfrozen(config);
    config.model.frozen = {"encoder/layers/"};
    SoloLearner learner(config);
    const auto& parameters = learner.stage().parameters().all();
    std::vector<std::vector<float>> before;
    for (const model::Parameter* parameter : parameters)
      before.push_back(device().download(parameter->weight.local));

    const std::vector<Sample> samples = random_samples(3, 1);
    EXPECT_LT(learner.step(samples, 1, 0.01).gradient_norm,
              unfrozen.step(samples, 1, 0.01).gradient_norm);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::string& name = parameters[i]->spec.name;
      if (name.ends_with("key/bias")) continue;  // its gradient is always zero
      const bool unchanged = device().download(parameters[i]->weight.local) == before[i];
      EXPECT_EQ(unchanged, name.starts_with("encoder/layers/")) << optimizer << ": " << name;
    }
  }
}

TEST(LossScale, HalvesAfterItsHysteresisAndDoublesAfterItsInterval) {
  train::LossScale scale(tiny_config({"trainer.precision=16", "model.native_amp_init_scale=64",
                                      "model.native_amp_growth_interval=3"}));
  std::vector<double> values;
  for (const char outcome : std::string("x.xxx...x")) {
    outcome == 'x' ? scale.count_overflow() : scale.count_clean_step();
    values.push_back(scale.value());
  }
  EXPECT_EQ(values, (std::vector<double>{64, 64, 64, 32, 16, 16, 16, 32, 32}));
}

}  // namespace
}  // namespace proa::testing
