#include "train/optim/optimizer.hpp"

namespace proa::train {
namespace {

/// The squared norm of each whole tensor, given this rank's shards in `slices`.
std::vector<double> whole_square_sums(const parallel::Grid& grid,
                                      const std::vector<model::Parameter*>& parameters,
                                      const std::vector<Tensor>& slices) {
  // Each tensor-parallel rank fills its own row of `by_rank`, so that all-reduce is exact and the
  // order of addition is fixed.
  std::vector<double> sums = model::square_sums(grid.device, slices);
  const std::size_t count = sums.size();
  if (std::ranges::any_of(parameters, &model::Parameter::sharded)) {
    std::vector<double> of_all = sums;
    grid.data.all_reduce(of_all);
    // Two stages that share a parameter may round differently, so both take the larger result.
    for (std::size_t i = 0; i < count; ++i)
      if (parameters[i]->sharded) sums[i] = parameters[i]->holders.max(of_all[i]);
  }
  std::vector<double> by_rank(count * grid.tensor.size());
  std::ranges::copy(sums, by_rank.begin() + std::ssize(sums) * grid.tensor.rank());
  grid.tensor.all_reduce(by_rank);
  for (std::size_t i = 0; i < count; ++i) {
    if (parameters[i]->spec.split == model::Split::none) continue;
    sums[i] = 0;
    for (std::size_t place = i; place < by_rank.size(); place += count) sums[i] += by_rank[place];
  }
  return sums;
}

}  // namespace

parallel::ShardedTensor zero_state(const Device& device, const std::string& kind,
                                   const parallel::ShardedTensor& like) {
  parallel::ShardedTensor state = like;
  state.name = kind + "/" + like.name;
  if (like.local) state.local = device.reserve(like.rows.count, like.columns.count);
  return state;
}

SquaredNorms squared_norms(const parallel::Grid& grid,
                           const std::vector<model::Parameter*>& parameters) {
  std::vector<Tensor> weights, directions;
  for (const model::Parameter* parameter : parameters) {
    weights.push_back(parameter->own.weight.local);
    directions.push_back(parameter->own.gradient);
  }
  return {.of_weights = whole_square_sums(grid, parameters, weights),
          .of_directions = whole_square_sums(grid, parameters, directions)};
}

}  // namespace proa::train
