#pragma once

#include <string>
#include <vector>

#include "deck/config.hpp"
#include "kernels/selftest.hpp"
#include "parallel/machine.hpp"

namespace proa {

/// Collective. Says which of the model's operations have no fast path here, and if the deck asks,
/// compares the others with their portable twins.
void check_fast_paths(const Config& config, const Grid& grid);

/// Throws if the check failed. `setting` is the key that turns its kernel off.
void require_passed(const TwinCheck& check, const std::string& setting, int rank);

}  // namespace proa
