#pragma once

#include <string>

#include "kernels/runtime/tensor.hpp"

namespace proa::checkpoint {

/// Preallocates `bytes` for an existing file, so that a full disk, a quota or a file-size limit is
/// reported now, with the system's message. Without support for preallocation, it checks the free
/// space.
void reserve_disk_space(const std::string& path, Index bytes);

}  // namespace proa::checkpoint
