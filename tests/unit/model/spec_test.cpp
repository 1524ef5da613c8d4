// What the model offers to code that builds it without a deck.
#include <algorithm>

#include "model/stage.hpp"
#include "support/environment.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

TEST(ModelSpec, TheLayersOfAStackMayDiffer) {
  model::ModelSpec spec = model::resolve_model(tiny_config().model);
  spec.encoder_layers[1].mlp.branch.inner_width = 40;
  const model::Model built(spec, tiny_vocabulary);
  const auto shape_of = [&](const std::string& name) {
    for (const model::Parameter* parameter : built.parameters().all())
      if (parameter->spec.name == name) return parameter->spec.shape;
    return std::vector<Index>();
  };
  EXPECT_EQ(shape_of("encoder/layers/0/mlp/up/weight"), (std::vector<Index>{22, 16}));
  EXPECT_EQ(shape_of("encoder/layers/1/mlp/up/weight"), (std::vector<Index>{40, 16}));
}

TEST(ParameterSet, FusedPartsMayDifferInSize) {
  model::ParameterSet parameters({});
  const model::ParameterBuffer& matrices =
      parameters.declare({{.name = "query", .shape = {2, 2}, .initial = {.constant = 1}},
                          {.name = "key", .shape = {1, 2}, .initial = {.constant = 2}}});
  const model::ParameterBuffer& vectors =
      parameters.declare({{.name = "short", .shape = {1}, .initial = {.constant = 3}},
                          {.name = "long", .shape = {2}, .initial = {.constant = 4}}});
  model::WeightStore weights(parameters, {device()}, {.cut = {{{0, 1}}}}, DType::f32);
  weights.initialize(1);
  EXPECT_EQ(matrices.value.rows(), 3);
  EXPECT_EQ(device().download(matrices.value), (std::vector<float>{1, 1, 1, 1, 2, 2}));
  EXPECT_EQ(device().download(vectors.value), (std::vector<float>{3, 4, 4}));
}

TEST(Stage, HoldsNoGradientsUnlessItTrains) {
  const model::ModelConfig config = tiny_config().model;
  const model::Placement whole{.cut = {{{0, model::Model(config, tiny_vocabulary).size()}}}};
  const Index bytes_before = device().memory().held_bytes;
  model::Stage stage(model::resolve_model(config), tiny_vocabulary, {device()}, whole);
  EXPECT_EQ(device().memory().held_bytes - bytes_before, stage.weights().size() * 4);
  EXPECT_TRUE(std::ranges::none_of(stage.parameters().all(), [](const model::Parameter* parameter) {
    return bool(parameter->own.gradient);
  }));
}

}  // namespace
}  // namespace proa::testing
