#include "plan/placement.hpp"

#include "plan/cut.hpp"

namespace proa::plan {
namespace {

model::Placement place_stages(const model::ModelSpec& spec, const deck::Config& config,
                              model::EmbeddingRows vocabulary, const parallel::Grid& grid) {
  // Shards may differ in size, so every rank estimates with those of the first tensor rank.
  const model::Model first_rank(spec, vocabulary, {0, grid.tensor.size()});
  const Estimate estimate(first_rank, config, nominal_hardware(), grid.data.size());
  const model::PipelineCut cut = cut_into_stages(estimate);
  const int stage = grid.pipeline.rank();
  return {.cut = cut,
          .most_deferred = estimate.most_deferred(cut.chunks_of(stage), stage),
          .layout = config.layout};
}

}  // namespace

model::Stage make_stage(const deck::Config& config, model::EmbeddingRows vocabulary,
                        const parallel::Grid& grid) {
  const model::ModelSpec spec = model::resolve_model(config.model);
  return {spec, vocabulary, grid, place_stages(spec, config, vocabulary, grid)};
}

}  // namespace proa::plan
