#include "train/diagnostics/benchmark.hpp"

#include <algorithm>
#include <cmath>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/random.hpp"
#include "deck/position_limits.hpp"
#include "generate/translate.hpp"
#include "model/fast_paths.hpp"
#include "pipeline/executor.hpp"
#include "plan/measure_hardware.hpp"
#include "plan/placement.hpp"
#include "train/diagnostics/peak_rate.hpp"
#include "train/diagnostics/trace_file.hpp"
#include "train/learner.hpp"

namespace proa::train {
namespace {

void aim_at_heads(const deck::Config& config, Sample& sample) {
  const model::EncoderHeads& heads = config.model.heads;
  sample.decoder_input.clear();
  sample.labels.resize(heads.masked_words ? std::min(sample.labels.size(), sample.source.size() - 1)
                                          : 0);
  for (Token place = 1; place <= std::ssize(sample.labels); ++place)
    sample.masked_places.push_back(place);
  if (heads.next_sentence || heads.labels > 0) sample.sequence_label = 0;
}

/// Token k has a chance of about 1 / (k + 1), as words have in real text. Common tokens make long
/// runs in the embedding's backward pass, which uniform ones would hide.
Token zipf_token(Random& random, Index vocabulary) {
  const double rank = std::pow(static_cast<double>(vocabulary + 1), random.uniform());
  return static_cast<Token>(std::min(static_cast<Index>(rank), vocabulary) - 1);
}

std::vector<Sample> random_samples(const deck::Config& config, Index step, Range share) {
  std::vector<Sample> samples;
  for (Index number = share.first; number < share.end(); ++number) {
    const std::uint64_t key = derive(derive(config.model.seed, step), number);
    Random random(key);
    const auto draw = [&](Index length) {
      Tokens tokens(length);
      for (Token& token : tokens) token = zipf_token(random, config.bench.vocabulary);
      return tokens;
    };
    samples.push_back({draw(config.source_length()), draw(config.target_length()),
                       draw(config.target_length()), key});
    if (config.model.encoder_only) aim_at_heads(config, samples.back());
  }
  return samples;
}

}  // namespace

double Benchmark::median_seconds() const {
  std::vector<double> sorted = step_seconds;
  std::ranges::sort(sorted);
  return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

Benchmark run_benchmark(const deck::Config& config, const parallel::ComputeContext& context,
                        const Diagnostics& asked) {
  deck::require_positions_for_training(config);
  Learner learner(config, config.bench.vocabulary, context.grid(config.layout));
  const parallel::Grid& grid = learner.grid();
  const model::Model& model = learner.stage().model();
  learner.stage().weights().initialize(config.model.seed);

  const Index batch = config.samples_per_step();
  Benchmark result;
  std::optional<Profile> profile;
  std::optional<JobTrace> trace;
  const Index state_bytes = grid.device.memory().held_bytes;
  result.parameters = model.parameters().whole_size();
  result.flops_per_step =
      static_cast<double>(batch) *
      model.flops(model.lengths(config.source_length(), config.target_length()));
  for (Index step = 1; std::ssize(result.step_seconds) < config.bench.steps;) {
    const std::vector<Sample> samples =
        random_samples(config, step, pipeline::replica_share(grid, batch));
    const bool timed = step > config.bench.warmup_steps;
    if (timed && asked.profile && !profile) profile.emplace(grid.device);
    if (timed && !asked.trace_path.empty() && !trace) trace.emplace(asked.trace_path, grid);
    const Index allocations = grid.device.memory().allocations;
    const Stopwatch clock;
    const StepResult outcome = learner.step(samples, step, config.optimizer.learning_rate);
    grid.device.synchronize();
    const double seconds = grid.world.max(clock.seconds());
    if (!outcome.overflow.empty()) {  // the update was skipped, so this step is not timed
      if (learner.loss_scale().can_shrink()) continue;
      throw Failure("{} is not finite; lower model.optim.lr", outcome.overflow);
    }
    if (step++ <= config.bench.warmup_steps) continue;
    result.step_seconds.push_back(seconds);
    result.tokens_per_step = outcome.tokens;
    result.allocations += grid.device.memory().allocations - allocations;
  }
  if (profile) result.profile = summarise_profile(*profile, config.bench.steps, grid.world);
  profile.reset();
  if (trace) trace->write();
  result.peak_bytes = static_cast<Index>(grid.world.max(static_cast<double>(
      Runtime::uses_gpu() ? grid.device.memory().peak_bytes : plan::resident_bytes())));
  result.activation_bytes = static_cast<Index>(
      grid.world.max(static_cast<double>(grid.device.memory().peak_bytes - state_bytes)));
  result.roof_flops = measure_roof(grid, config.model.precision);
  return result;
}

Benchmark time_decoding(const deck::Config& config, const parallel::ComputeContext& context,
                        bool profiled) {
  constexpr Token no_eos = -1;
  if (config.model.encoder_only) throw InputError("--decode needs a model with a decoder");
  deck::require_positions_for_training(config);
  model::Stage stage =
      plan::make_stage(config, config.bench.vocabulary, context.grid(config.layout));
  const parallel::Grid& grid = stage.grid();
  model::check_fast_paths(config.model, config.compute, grid);
  stage.weights().initialize(config.model.seed);
  const Index batch = config.trainer.global_batch;
  Benchmark result;
  result.parameters = stage.model().parameters().whole_size();
  result.tokens_per_step = static_cast<double>(batch * config.target_length());
  std::optional<Profile> profile;
  for (Index run = -config.bench.warmup_steps; run < config.bench.steps; ++run) {
    std::vector<generate::Prompt> prompts;
    for (const Sample& sample : random_samples(config, run, pipeline::replica_share(grid, batch)))
      prompts.push_back({sample.source, config.target_length()});
    if (profiled && run == 0) profile.emplace(grid.device);
    const Stopwatch clock;
    if (!prompts.empty())
      generate::decode(stage, prompts, {0, no_eos, config.bench.vocabulary},
                       generate::search_of(config));
    const double seconds = grid.world.max(clock.seconds());
    if (run >= 0) result.step_seconds.push_back(seconds);
  }
  if (profile) result.profile = summarise_profile(*profile, config.bench.steps, grid.world);
  return result;
}

}  // namespace proa::train
