#include "train/plan.hpp"

#include <algorithm>

#include "model/cut.hpp"
#include "train/optimizer.hpp"
#include "train/pipeline_schedule.hpp"

namespace proa {
namespace {

constexpr Index float_bytes = bytes_of(Element::f32);

std::vector<std::pair<std::string, Index>> count_parts(const ParameterSet& parameters) {
  std::vector<std::pair<std::string, Index>> parts{
      {"embedding", 0}, {"encoder", 0}, {"decoder", 0}, {"head", 0}};
  for (const Parameter* parameter : parameters.all()) {
    const auto part = std::ranges::find_if(parts, [&](const auto& candidate) {
      return parameter->spec.name.find(candidate.first + "/") != std::string::npos;
    });
    part->second += parameter->weight.whole_size();
  }
  return parts;
}

void add_state(const Model& model, const Config& config, std::vector<StagePlan>& stages) {
  const Element precision = config.model.precision;
  for (const ParameterBuffer& buffer : model.parameters().buffers()) {
    const Index working = buffer.multiplies && precision != Element::f32 ? bytes_of(precision) : 0;
    const Index moments = std::ssize(buffer.parts) * state_size(config.optimizer, buffer.slice());
    const StagePlan* counted = nullptr;
    for (const Index block : buffer.blocks) {
      StagePlan& stage = *std::ranges::upper_bound(
          stages, block, {}, [](const StagePlan& candidate) { return candidate.blocks.end(); });
      if (std::exchange(counted, &stage) == &stage) continue;
      stage.parameters += buffer.slice_size();
      stage.state_bytes +=
          buffer.slice_size() * (2 * float_bytes + working) + moments * float_bytes;
    }
  }
}

/// For one sample: what backward needs of the stage, and what the largest block needs to work in.
std::pair<double, double> kept_and_working_bytes(const Model& model, Range blocks,
                                                 const Lengths& lengths) {
  double kept = 0, working = 0;
  for (Index block = blocks.first; block < blocks.end(); ++block) {
    const Cost cost = model.block(block).cost(lengths);
    const double bytes =
        cost.kept_values * static_cast<double>(bytes_of(model.config().precision)) +
        cost.kept_floats * float_bytes;
    kept += bytes;
    working = std::max(working, bytes);
  }
  return {kept, working};
}

}  // namespace

Plan make_plan(const Model& model, const Config& config, Index ranks) {
  const LayoutConfig& layout = config.layout;
  const Lengths lengths = model.lengths(config.source_length(), config.target_length());
  const Index batch = config.samples_per_step();
  const Index share = divide_up(batch, ranks / (layout.tensor * layout.pipeline));
  const Index micro_batches = divide_up(share, layout.micro_batch);
  const auto samples = static_cast<double>(divide_up(share, micro_batches));

  Plan plan{count_parts(model.parameters()), model.flops(lengths) * static_cast<double>(batch)};
  const double total_work = model.cost({0, model.size()}, lengths).multiply_adds;
  for (const Range& blocks : cut_into_stages(model, config)) {
    const Position stage{static_cast<int>(plan.stages.size()), static_cast<int>(layout.pipeline)};
    // More micro-batches than stages only repeat the steady state.
    const auto in_flight = static_cast<double>(
        most_in_flight(one_forward_one_backward(stage, std::min(micro_batches, layout.pipeline))));
    const auto [kept, working] = kept_and_working_bytes(model, blocks, lengths);
    plan.stages.push_back({.blocks = blocks,
                           .work = model.cost(blocks, lengths).multiply_adds / total_work,
                           .activation_bytes = static_cast<Index>(
                               std::min(samples * (in_flight * kept + working), 4e18))});
  }
  add_state(model, config, plan.stages);
  return plan;
}

}  // namespace proa
