#pragma once

#include <filesystem>

namespace proa {

/// The bytes of memory that this node's processes could still take, within the limits of this
/// process's control groups, through which Slurm limits a job. The page cache counts as free.
/// `root` is the folder that has proc/ and sys/.
double available_host_memory(const std::filesystem::path& root = "/");

/// The bytes that this process may still map under `ulimit -v`. It is infinite if there is no
/// limit.
double available_address_space();

}  // namespace proa
