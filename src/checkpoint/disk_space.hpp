#pragma once

#include <string>

#include "kernels/runtime/tensor.hpp"
#include "parallel/communicator.hpp"

namespace proa::checkpoint {

/// Claims `bytes` of disk for an existing file, so that a full disk, a quota or a limit on file
/// size shows now, with the system's own words. Where nothing can be claimed, it checks the free
/// space.
void reserve_disk_space(const std::string& path, Index bytes);

/// Collective. Throws unless every rank can write to one file of `bytes` in `folder`.
void probe_writing(const std::string& folder, Index bytes, const parallel::Communicator& world);

}  // namespace proa::checkpoint
