#include "model/cut.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"

namespace proa {
namespace {

/// Fills each run up to `limit`, leaving an item for every later run. The last takes the rest.
std::vector<Range> fill_runs(const std::vector<double>& costs, Index parts, double limit) {
  std::vector<Range> runs;
  Index next = 0;
  for (Index later = parts - 1; later > 0; --later) {
    const Index first = next;
    double load = costs[next++];
    while (next + later < std::ssize(costs) && load + costs[next] <= limit) load += costs[next++];
    runs.push_back({first, next - first});
  }
  runs.push_back({next, std::ssize(costs) - next});
  return runs;
}

void add_stages(const Model& model, const Config& config, Range blocks, Index count,
                std::string_view what, std::vector<Range>& stages) {
  if (count > blocks.count)
    throw InputError(
        "the {} has {} blocks, too few for {} stages; lower "
        "model.pipeline_model_parallel_size{}",
        what, blocks.count, count,
        config.layout.split_rank > 0 ? ", or set the split rank to 0" : "");
  const Lengths lengths = model.lengths(config.source_length(), config.target_length());
  std::vector<double> costs;
  for (Index block = blocks.first; block < blocks.end(); ++block)
    costs.push_back(model.block(block).cost(lengths).multiply_adds);
  for (const Range& run : balanced_cut(costs, count))
    stages.push_back({blocks.first + run.first, run.count});
}

}  // namespace

std::vector<Range> balanced_cut(const std::vector<double>& costs, Index parts) {
  double too_low = 0, enough = std::accumulate(costs.begin(), costs.end(), 0.0);
  const double costliest = *std::ranges::max_element(costs);
  for (int round = 0; round < 64; ++round) {
    const double limit = (too_low + enough) / 2;
    const Index last = fill_runs(costs, parts, limit).back().first;
    const double rest = std::accumulate(costs.begin() + last, costs.end(), 0.0);
    (std::max(rest, costliest) <= limit ? enough : too_low) = limit;
  }
  return fill_runs(costs, parts, enough);
}

std::vector<Range> cut_into_stages(const Model& model, const Config& config) {
  const LayoutConfig& layout = config.layout;
  std::vector<Range> stages;
  if (!layout.cuts.empty()) {
    if (layout.cuts.back() >= model.size())
      throw InputError(
          "model.pipeline_cuts names block {}, but the blocks are 0 to {}; "
          "`proa plan --blocks` lists them",
          layout.cuts.back(), model.size() - 1);
    Index first = 0;
    for (const Index cut : layout.cuts) stages.push_back({first, cut - std::exchange(first, cut)});
    stages.push_back({first, model.size() - first});
  } else if (layout.pipeline > 1 && layout.split_rank > 0) {
    const Index split = model.decoder_start();
    add_stages(model, config, {0, split}, layout.split_rank, "encoder", stages);
    add_stages(model, config, {split, model.size() - split}, layout.pipeline - layout.split_rank,
               "decoder", stages);
  } else {
    add_stages(model, config, {0, model.size()}, layout.pipeline, "model", stages);
  }
  return stages;
}

}  // namespace proa
