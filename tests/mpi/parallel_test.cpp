// Each rank also computes the one-rank answer by itself, so many layouts fit in one launch. These
// run on four ranks and on six.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/words.hpp"
#include "checkpoint/checkpoint.hpp"
#include "kernels/ops/elementwise.hpp"
#include "pipeline/executor.hpp"
#include "support/environment.hpp"
#include "support/tiny_model.hpp"

namespace proa::testing {
namespace {

Overrides layout(Index tensor, Index pipeline) {
  return {fmt::format("model.tensor_model_parallel_size={}", tensor),
          fmt::format("model.pipeline_model_parallel_size={}", pipeline)};
}

/// A learner with randomized weights on all the job's ranks.
class SpreadLearner : public train::Learner {
 public:
  explicit SpreadLearner(const deck::Config& config)
      : train::Learner(config, tiny_vocabulary, context().grid(config.layout)) {
    randomize(stage());
  }

  std::span<const Sample> share_of(const std::vector<Sample>& samples) const {
    const Range share = pipeline::replica_share(grid(), std::ssize(samples));
    return std::span(samples).subspan(share.first, share.count);
  }
};

struct Sensitivity {
  /// Of the worst tensor, relative to its largest entry, and of the norm of all the gradients.
  double tensor = 0, norm = 0;
};

/// How far one rank's gradients can move when each weight changes in its last bit. A few random
/// models amplify rounding a thousandfold, and no layout can agree better than that. Two heads with
/// NormFormer's head scales are one such case: the norm after them cancels a common factor, so
/// their gradient is a small difference of large terms.
Sensitivity sensitivity_to_rounding(const deck::Config& config, const std::vector<Sample>& samples,
                                    train::Learner& reference, double reference_norm) {
  Sensitivity largest;
  for (std::uint64_t draw = 0; draw < 8; ++draw) {
    SoloLearner nudged(config);
    Random random(draw);
    for (const model::Parameter* parameter : nudged.stage().parameters().held()) {
      std::vector<float> values = device().download(parameter->weight.local);
      for (float& value : values)
        value = std::nextafter(value, random.below(2) == 0 ? -9.0F : 9.0F);
      device().copy_from_host(values.data(), parameter->weight.local);
    }
    const double norm = nudged.compute_gradients(samples).gradient_norm;
    largest.norm = std::max(largest.norm, std::abs(norm - reference_norm));
    largest.tensor = std::max(largest.tensor, compare_gradients(nudged, reference).error);
  }
  return largest;
}

void expect_gradients_of_one_rank(const Overrides& model, const Overrides& placement,
                                  const std::vector<Sample>& samples, double tolerance) {
  SCOPED_TRACE(join(model + placement, " "));
  const deck::Config one_rank = tiny_config(model + Overrides{"model.micro_batch_size=64"});
  SoloLearner reference(one_rank);
  SpreadLearner learner(tiny_config(model + placement));
  const train::StepResult expected = reference.compute_gradients(samples);
  const train::StepResult actual = learner.compute_gradients(learner.share_of(samples));
  EXPECT_NEAR(actual.loss, expected.loss, 1e-5);
  const double norm_error = std::abs(actual.gradient_norm - expected.gradient_norm);
  const double norm_tolerance = 1e-5 * expected.gradient_norm;
  const Disagreement worst = compare_gradients(learner, reference);
  // Only a miss is worth the extra runs that tell whether rounding explains it.
  if (norm_error <= norm_tolerance && worst.error < tolerance) return;
  const Sensitivity rounding =
      sensitivity_to_rounding(one_rank, samples, reference, expected.gradient_norm);
  EXPECT_LE(norm_error, std::max(norm_tolerance, rounding.norm));
  EXPECT_LT(worst.error, std::max(tolerance, rounding.tensor)) << worst.tensor;
}

Index random_divisor(Random& random, Index number) {
  while (true)
    if (const Index divisor = 1 + random.below(number); number % divisor == 0) return divisor;
}

Overrides random_savings(Random& random) {
  Overrides chosen;
  const auto pick = [&](const std::string& key, const Overrides& values) {
    chosen.push_back("model." + key + "=" + values[random.below(std::ssize(values))]);
  };
  pick("pipeline_schedule", {"1f1b", "zero_bubble"});
  pick("sequence_parallel", {"true", "false"});
  pick("optim", {"{sharded:false}", "{sharded:true}", "{sharded:true,sharded_gradients:true}"});
  pick("optim.bucket_cap_mb", {"0", "0.001", "0.004"});
  pick("loss_chunk_tokens", {"0", "1", "7"});
  for (const std::string stack : {"encoder", "decoder"}) {
    pick(stack + ".activations_checkpoint_granularity", {"null", "selective", "full"});
    pick(stack + ".activations_checkpoint_method", {"null", "uniform", "block"});
    pick(stack + ".activations_checkpoint_num_layers", {"1", "2"});
  }
  return chosen;
}

Overrides random_interleaving(Random& random, const Overrides& settings) {
  const deck::Config config = tiny_config(settings);
  const Index most = model::Model(config.model, tiny_vocabulary).size() / config.layout.pipeline;
  return {fmt::format("model.virtual_pipeline_model_parallel_size={}",
                      1 + random.below(std::min<Index>(most, 3)))};
}

TEST(ParallelLayouts, AnyModelInAnyLayoutHasTheGradientsOfOneRank) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(derive(world().size(), seed));
    const Index tensor = random_divisor(random, world().size());
    // Drawn apart, so that every compiler draws in one order.
    const Overrides passes{fmt::format("model.micro_batch_size={}", 1 + random.below(3))};
    const Overrides placement =
        layout(tensor, random_divisor(random, world().size() / tensor)) + passes;
    // A norm after a lone head cancels its scale, whose gradient is then only rounding error.
    const Overrides model = random_model(random, std::max<Index>(tensor, 2));
    const std::vector<Sample> samples = random_samples(3 + random.below(6), seed);
    const Overrides savings = random_savings(random);
    const Overrides chunks = random_interleaving(random, model + placement);
    expect_gradients_of_one_rank(model, placement + savings + chunks, samples, 5e-5);
  }
}

TEST(ParallelLayouts, AnyModelInAnyLayoutDecodesAsOneRankDoes) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(derive(world().size(), seed));
    const Index tensor = random_divisor(random, world().size());
    const Overrides model = random_model(random, tensor);
    SoloLearner reference(tiny_config(model));
    const Overrides placed = model + layout(tensor, world().size() / tensor);
    SpreadLearner learner(tiny_config(placed + random_interleaving(random, placed)));
    const std::vector<generate::Prompt> prompts = random_prompts(3, seed);
    // With 20 tokens, the last tensor ranks hold none that may be chosen.
    const generate::LogitRules tokens{1, 2, seed % 2 == 0 ? 20 : tiny_vocabulary};
    for (const generate::Search& search : {generate::Search{}, generate::Search{3, 1},
                                           generate::Search{2, 0, generate::Sampling{7, 0.9}}})
      EXPECT_EQ(tokens_of(generate::decode(learner.stage(), prompts, tokens, search)),
                tokens_of(generate::decode(reference.stage(), prompts, tokens, search)))
          << join(model, " ");
  }
}

TEST(ParallelLayouts, RelativeTablesGatherOverLayersStagesAndHeadShards) {
  const Overrides model{"model.num_layers=4", "model.position_embedding_type=relative",
                        "model.relative_position_bias_self_attention_only=false"};
  for (const Overrides& placement :
       {layout(1, world().size()), layout(2, 1), layout(2, world().size() / 2)})
    expect_gradients_of_one_rank(model, placement, random_samples(6, 1), 1e-5);
}

void expect_every_cut_to_agree(const Overrides& model) {
  const Index blocks = model::Model(tiny_config(model).model, tiny_vocabulary).size();
  const Index stages = world().size() / 2;
  for (Index first = 1; first < blocks; ++first) {
    std::vector<std::string> cuts;
    if (stages == 2) cuts.push_back(std::to_string(first));
    for (Index second = first + 1; stages == 3 && second < blocks; ++second)
      cuts.push_back(fmt::format("{},{}", first, second));
    for (const std::string& cut : cuts)
      expect_gradients_of_one_rank(
          model, layout(1, stages) + Overrides{"model.pipeline_cuts=[" + cut + "]"},
          random_samples(5, 1), 1e-5);
  }
}

TEST(ParallelCuts, EveryCutOfFivePlusTwoLayersAgreesTiedOrNot) {
  for (const std::string tied : {"true", "false"})
    expect_every_cut_to_agree(
        {"model.encoder.num_layers=5", "model.share_decoder_tokens_head_embeddings=" + tied});
}

TEST(ParallelCuts, EveryCutOfAPerceiverAgrees) {
  expect_every_cut_to_agree({"model.encoder.arch=perceiver", "model.encoder.hidden_steps=3",
                             "model.decoder.num_layers=1"});
}

TEST(ParallelLoss, IsDividedOnceByTheGlobalCountOfTargets) {
  std::vector<Sample> samples;
  for (std::uint64_t i = 0; i < 8; ++i)
    samples.push_back(random_sample(5, i % 3 == 0 ? 100 : 1, i));
  samples[1].labels = {Sample::uncounted};  // alone in a micro-batch, it has nothing to count
  for (const Index replicas : {1, 2})
    for (const std::string micro : {"1", "2", "8"})
      expect_gradients_of_one_rank(
          {"model.seq_length=100"},
          layout(1, world().size() / replicas) + Overrides{"model.micro_batch_size=" + micro},
          samples, 2e-5);
  // Some replicas get no sample at all.
  expect_gradients_of_one_rank({"model.seq_length=100"}, layout(1, 1), {samples[0], samples[2]},
                               2e-5);
}

TEST(ParallelOptimizers, GiveTheSameResultInEveryLayout) {
  for (const std::string name : {"adamw", "lamb", "adafactor", "muon"}) {
    for (const Overrides& placement :
         {layout(2, 1), layout(1, 2), layout(2, world().size() / 2),
          layout(1, 1) + Overrides{"model.optim.sharded=false"},
          layout(1, 2) + every_saving +
              Overrides{"model.virtual_pipeline_model_parallel_size=3"}}) {
      const Overrides model{"model.optim.name=" + name, "model.activation=geglu",
                            "model.decoder.position_embedding_type=relative"};
      SoloLearner reference(tiny_config(model));
      SpreadLearner learner(tiny_config(model + placement));
      for (Index step = 1; step <= 20; ++step) {
        const std::vector<Sample> samples = random_samples(7, step);
        EXPECT_NEAR(learner.step(learner.share_of(samples), step, 0.003).loss,
                    reference.step(samples, step, 0.003).loss, 1e-5);
      }
      const Disagreement worst = compare_state(learner, reference);
      EXPECT_LT(worst.error, 1e-4) << name << " " << join(placement) << " " << worst.tensor;

      const std::string path = scratch_file("optimizer.h5");
      checkpoint::save_checkpoint(path, learner.grid(), {.tokenizers = {{}}}, learner.tensors());
      checkpoint::Checkpoint(path).load(reference.grid(), reference.tensors());
      EXPECT_EQ(compare_state(learner, reference).error, 0);
    }
  }
}

TEST(ParallelPrecision, ADataRankKeepsMasterWeightsAndGradientsForItsOwnRowsAlone) {
  const auto state_bytes = [](const Overrides& settings) {
    const deck::Config config = tiny_config(
        Overrides{"trainer.precision=bf16", "model.hidden_size=240", "model.ffn_hidden_size=480"} +
        settings);
    const Index before = device().memory().held_bytes;
    train::Learner learner(config, tiny_vocabulary, context().grid(config.layout));
    return static_cast<double>(device().memory().held_bytes - before) /
           static_cast<double>(learner.stage().parameters().whole_size());
  };
  // A weight has 2 bytes of cast copy, 4 of gradient, and 12 of master weight and moments.
  const double ranks = world().size();
  EXPECT_NEAR(state_bytes({"model.optim.sharded=false"}), 18, 0.2);
  EXPECT_NEAR(state_bytes({}), 6 + 12 / ranks, 0.2);
  EXPECT_NEAR(state_bytes({"model.optim.sharded_gradients=true"}), 2 + 16 / ranks, 0.2);
}

TEST(ParallelPrecision, SixteenBitTransfersStayWithinTheirRounding) {
  const std::vector<std::pair<Overrides, double>> cases{
      {{}, 1e-5},  // data ranks alone round nothing more than one rank does
      {{"model.optim.grad_sync_dtype=bf16"}, 2e-2},
      {{"model.optim={grad_sync_dtype:bf16,sharded_gradients:true}"}, 2e-2},
      {{"model.optim={grad_sync_dtype:bf16,sharded:false}"}, 2e-2},
      {layout(2, 1), 0.1},
      {layout(2, 1) + every_saving, 0.1}};
  const Overrides model{"trainer.precision=bf16", "model.micro_batch_size=1"};
  const std::vector<Sample> samples = random_samples(13, 1);
  SoloLearner reference(tiny_config(model));
  const double loss = reference.compute_gradients(samples).loss;
  for (const auto& [placement, tolerance] : cases) {
    SpreadLearner learner(tiny_config(model + placement));
    EXPECT_NEAR(learner.compute_gradients(learner.share_of(samples)).loss, loss, tolerance / 10);
    const Disagreement worst = compare_gradients(learner, reference);
    EXPECT_LT(worst.error, tolerance) << join(placement, " ") << ": " << worst.tensor;
  }
}

model::Parameter& named(train::Learner& learner, const std::string& name) {
  return **std::ranges::find(
      learner.stage().parameters().all(), name,
      [](const model::Parameter* parameter) { return parameter->spec.name; });
}

TEST(ParallelReplicas, StayIdenticalAndASaveNamesOneThatDoesNot) {
  SpreadLearner learner(tiny_config(layout(2, 1)));
  for (Index step = 1; step <= 50; ++step)
    learner.step(learner.share_of(random_samples(7, step)), step, 0.01);
  const auto save = [&](const char* name) {
    checkpoint::save_checkpoint(scratch_file(name), learner.grid(), {.tokenizers = {{}}},
                                learner.tensors());
  };
  EXPECT_NO_THROW(save("equal.h5"));

  const Tensor& gain = named(learner, "decoder/final_norm/weight").weight.local;
  std::vector<float> values = device().download(gain);
  if (world().rank() == 1) values[3] = std::nextafter(values[3], 9.0F);
  device().copy_from_host(values.data(), gain);
  EXPECT_TRUE(
      refuses<Failure>([&] { save("drifted.h5"); }, {"decoder/final_norm/weight", "differ"}));
  EXPECT_FALSE(std::filesystem::exists(scratch_file("drifted.h5")));
}

TEST(ParallelReplicas, ANanOnOneRankMakesAllSkipAndIsNeverSaved) {
  const deck::Config config = tiny_config(layout(2, 1) + Overrides{"trainer.precision=bf16"});
  SpreadLearner learner(config);
  SoloLearner untouched(tiny_config({"trainer.precision=bf16"}));
  const Tensor& bias = named(learner, "encoder/layers/0/mlp/up/bias").weight.local;
  const std::vector<float> good = device().download(bias);
  if (world().rank() == 3) fill(device(), NAN, bias);

  const train::StepResult result = learner.step(learner.share_of(random_samples(7, 1)), 1, 0.01);
  EXPECT_TRUE(result.overflow.starts_with("the gradient of ")) << result.overflow;
  EXPECT_TRUE(refuses<Failure>(
      [&] {
        checkpoint::save_checkpoint(scratch_file("nan.h5"), learner.grid(), {.tokenizers = {{}}},
                                    learner.tensors());
      },
      {"encoder/layers/0/mlp/up/bias", "not finite"}));
  device().copy_from_host(good.data(), bias);
  EXPECT_EQ(compare_state(learner, untouched).error, 0);
}

TEST(ParallelErrors, OneRanksErrorReachesAll) {
  const auto work = [] {
    if (world().rank() >= 2) throw InputError("found by {}", world().rank());
  };
  EXPECT_TRUE(refuses([&] { world().agree(work); }, {"found by 2"}));
}

}  // namespace
}  // namespace proa::testing
