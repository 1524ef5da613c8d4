#pragma once

#include <string>
#include <vector>

#include "kernels/ops/selftest.hpp"
#include "model/spec/model_config.hpp"
#include "parallel/compute_context.hpp"

namespace proa::model {

/// Collective. Prints a note if any of the model's operations cannot use its fast GPU kernel. If
/// the deck asks, it also checks the fast kernels against their portable twins.
void check_fast_paths(const ModelConfig& model, const parallel::ComputeConfig& compute,
                      const parallel::Grid& grid);

/// Throws if the check failed. `setting` is the key that turns its kernel off.
void require_passed(const TwinCheck& check, const std::string& setting, int rank);

}  // namespace proa::model
