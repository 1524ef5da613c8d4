#include "train/optim/optimizer.hpp"

namespace proa::train {

using OptimizerFactory = std::unique_ptr<Optimizer>(const deck::OptimizerConfig&,
                                                    const parallel::Grid&,
                                                    const model::ParameterSet&);

// Each of these is defined in a file of this folder.
OptimizerFactory make_adamw, make_lamb, make_adafactor, make_muon;

std::unique_ptr<Optimizer> make_optimizer(const deck::OptimizerConfig& config,
                                          const parallel::Grid& grid,
                                          const model::ParameterSet& parameters) {
  static const std::map<deck::OptimizerName, OptimizerFactory*> registry{
      {deck::OptimizerName::adamw, make_adamw},
      {deck::OptimizerName::lamb, make_lamb},
      {deck::OptimizerName::adafactor, make_adafactor},
      {deck::OptimizerName::muon, make_muon},
  };
  return registry.at(config.name)(config, grid, parameters);
}

}  // namespace proa::train
