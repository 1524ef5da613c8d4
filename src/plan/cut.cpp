#include "plan/cut.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.hpp"

namespace proa::plan {
namespace {

/// Dynamic programming over the runs that cost no more than `bound`.
std::vector<Range> best_within(double bound, Range items, Index parts,
                               const std::function<double(Range)>& cost,
                               const std::function<bool(Range, Index)>& fits) {
  // The earliest item from which each number of runs can reach the end.
  std::vector<Index> earliest{items.end()};
  while (std::ssize(earliest) < parts) {
    Index first = earliest.back();
    while (first > items.first && cost({first - 1, earliest.back() - first + 1}) <= bound) --first;
    earliest.push_back(first);
  }
  struct Best {
    double cost;
    Index first;
  };
  // For each part, by where it ends.
  std::vector<std::map<Index, Best>> ends{{{items.first, {0, 0}}}};
  for (Index part = 0; part < parts; ++part) {
    const Index later = parts - 1 - part;
    std::map<Index, Best> reached;
    for (const auto& [first, before] : ends.back()) {
      for (Index end = std::max(first + 1, earliest[later]); end + later <= items.end(); ++end) {
        const double worst = std::max(before.cost, cost({first, end - first}));
        if (worst > bound || (fits && !fits({first, end - first}, part))) break;
        if (const auto known = reached.find(end);
            known == reached.end() || worst < known->second.cost)
          reached[end] = {worst, first};
      }
    }
    if (reached.empty()) return {};
    ends.push_back(std::move(reached));
  }
  std::vector<Range> runs(parts);
  for (Index part = parts, end = items.end(); part > 0; --part) {
    const Index first = ends[part].at(end).first;
    runs[part - 1] = {first, std::exchange(end, first) - first};
  }
  return runs;
}

/// The time of any run of blocks. A search asks for the same runs again and again.
std::function<double(Range)> remembered_seconds(const Estimate& estimate) {
  return [&estimate,
          known = std::vector<std::vector<double>>(estimate.model().size())](Range run) mutable {
    std::vector<double>& by_length = known[run.first];
    if (std::ssize(by_length) <= run.count) by_length.resize(run.count + 1, -1);
    if (by_length[run.count] < 0) by_length[run.count] = estimate.times(run).total();
    return by_length[run.count];
  };
}

void add_stages(const Estimate& estimate, Range blocks, Index count, std::string_view what,
                std::vector<Range>& stages) {
  if (count > blocks.count)
    throw InputError(
        "the {} has {} blocks, too few for {} stages; lower "
        "model.pipeline_model_parallel_size{}",
        what, blocks.count, count,
        estimate.layout().split_rank > 0 ? ", or set the split rank to 0" : "");
  const std::function<double(Range)> seconds = remembered_seconds(estimate);
  const auto fits = [&](Range run, Index part) {
    return estimate.memory({run}, std::ssize(stages) + part, 0).total() <= estimate.memory_limit();
  };
  std::vector<Range> runs = balanced_cut(blocks, count, seconds);
  for (Index part = 0; part < count; ++part) {
    if (fits(runs[part], part)) continue;
    if (std::vector<Range> fitting = balanced_cut(blocks, count, seconds, fits); !fitting.empty())
      runs = std::move(fitting);
    break;
  }
  stages.insert(stages.end(), runs.begin(), runs.end());
}

std::vector<Range> interleaved_chunks(const Estimate& estimate) {
  const parallel::LayoutConfig& layout = estimate.layout();
  const Index blocks = estimate.model().size(), count = layout.pipeline * layout.virtual_stages;
  if (count > blocks)
    throw InputError(
        "the model has {} blocks, too few for {} stages of {} chunks; lower "
        "model.virtual_pipeline_model_parallel_size",
        blocks, layout.pipeline, layout.virtual_stages);
  return balanced_cut({0, blocks}, count, remembered_seconds(estimate));
}

}  // namespace

// The bound starts low, which leaves few runs to try, and rises until a cut is found. The best cut
// within a bound is also the best overall.
std::vector<Range> balanced_cut(Range items, Index parts, const std::function<double(Range)>& cost,
                                const std::function<bool(Range, Index)>& fits) {
  const double whole = cost(items), even = whole / static_cast<double>(parts);
  for (double slack = 1.0 / 64;; slack *= 2) {
    const double bound = even * (1 + slack) >= whole ? HUGE_VAL : even * (1 + slack);
    if (std::vector<Range> runs = best_within(bound, items, parts, cost, fits);
        !runs.empty() || bound == HUGE_VAL)
      return runs;
  }
}

model::PipelineCut cut_into_stages(const Estimate& estimate) {
  const model::Model& model = estimate.model();
  const parallel::LayoutConfig& layout = estimate.layout();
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
  } else if (layout.chunks_per_stage() > 1) {
    stages = interleaved_chunks(estimate);
  } else if (layout.pipeline > 1 && layout.split_rank > 0) {
    const Index split = model.decoder_start();
    add_stages(estimate, {0, split}, layout.split_rank, "encoder", stages);
    add_stages(estimate, {split, model.size() - split}, layout.pipeline - layout.split_rank,
               "decoder", stages);
  } else {
    add_stages(estimate, {0, model.size()}, layout.pipeline, "model", stages);
  }
  return {stages, static_cast<int>(layout.pipeline)};
}

}  // namespace proa::plan
