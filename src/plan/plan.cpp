#include "plan/plan.hpp"

#include <algorithm>

#include "plan/cut.hpp"

namespace proa::plan {

std::vector<Range> Plan::cut() const {
  std::vector<Range> blocks;
  for (const StagePlan& stage : stages) blocks.push_back(stage.blocks);
  return blocks;
}

Plan make_plan(const Estimate& estimate) {
  const model::Lengths& lengths = estimate.longest();
  const model::Model& model = estimate.model();
  const Range all{0, model.size()};
  const double work = model.cost(all, lengths).multiply_adds, time = estimate.times(all).total();
  Plan plan;
  for (const Range& blocks : cut_into_stages(estimate)) {
    const Index stage = std::ssize(plan.stages);
    const StageMemory memory =
        estimate.memory(blocks, stage, estimate.most_deferred(blocks, stage));
    plan.stages.push_back({blocks, model.cost(blocks, lengths).multiply_adds / work,
                           estimate.times(blocks).total() / time, memory});
    plan.peak_bytes = std::max(plan.peak_bytes, memory.total() + estimate.hardware().reserved);
    plan.fits = plan.fits && memory.total() <= estimate.memory_limit();
  }
  return plan;
}

std::vector<std::pair<std::string, Index>> parameters_by_part(
    const model::ParameterSet& parameters) {
  std::vector<std::pair<std::string, Index>> parts{
      {"embedding", 0}, {"encoder", 0}, {"decoder", 0}, {"head", 0}};
  for (const model::Parameter* parameter : parameters.all()) {
    const auto part = std::ranges::find_if(parts, [&](const auto& candidate) {
      return parameter->spec.name.find(candidate.first + "/") != std::string::npos;
    });
    part->second += parameter->weight.whole_size();
  }
  return parts;
}

}  // namespace proa::plan
