#pragma once

#include <string>

#include "parallel/communicator.hpp"

namespace proa::checkpoint {

/// Collective. Throws unless the ranks can together write a checkpoint of `bytes` in `folder`. It
/// makes the same calls as a save, so that no run finds out only at its first one.
void probe_writing(const std::string& folder, Index bytes, const parallel::Communicator& world);

}  // namespace proa::checkpoint
