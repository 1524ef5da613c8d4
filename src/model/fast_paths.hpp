#pragma once

#include <string>
#include <vector>

#include "kernels/ops/selftest.hpp"
#include "model/spec/model_config.hpp"
#include "parallel/compute_context.hpp"

namespace proa::model {

/// Collective. Says which of the model's operations have no fast path here, and if the deck asks,
/// compares the others with their portable twins.
void check_fast_paths(const ModelConfig& model, const parallel::ComputeConfig& compute,
                      const parallel::Grid& grid);

/// Throws if the check failed. `setting` is the key that turns its kernel off.
void require_passed(const TwinCheck& check, const std::string& setting, int rank);

}  // namespace proa::model
