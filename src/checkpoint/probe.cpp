#include "checkpoint/probe.hpp"

#include <dirent.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <optional>

#include "base/errors.hpp"
#include "base/partial_file.hpp"
#include "checkpoint/disk_space.hpp"
#include "checkpoint/hdf5_file.hpp"
#include "checkpoint/raw_file.hpp"
#include "parallel/job.hpp"

namespace proa::checkpoint {
namespace {

/// An NFS client remembers for up to a minute that a name did not exist, even after another host
/// has created it. Opening a folder makes it ask the server about that folder again.
void forget_failed_lookups(const std::string& folder) {
  std::filesystem::path walked;
  for (const std::filesystem::path& part : std::filesystem::absolute(folder))
    if (DIR* opened = opendir((walked /= part).c_str())) closedir(opened);
}

void require_visible(const std::string& folder, const std::string& path, int rank) {
  const auto is_visible = [&] { return access(partial_name(path).c_str(), W_OK) == 0; };
  if (is_visible()) return;
  forget_failed_lookups(folder);
  if (!is_visible())
    throw InputError(
        "rank {} on {} cannot write in {}: {}; the run directory must be on a file system that all "
        "nodes share",
        rank, parallel::host_name(), folder, std::strerror(errno));
}

}  // namespace

void probe_writing(const std::string& folder, Index bytes, const parallel::Communicator& world) {
  const std::string path = folder + "/probe";
  std::optional<PartialFile> partial;
  std::uint64_t offset = 0;
  world.on_first_rank([&] {
    partial.emplace(path);
    Hdf5File file(path, Hdf5File::Mode::create);
    reserve_disk_space(partial_name(path), bytes);
    offset = file.create({.name = "ranks", .shape = {world.size()}});
    file.close();
  });
  world.all_reduce(std::span(&offset, 1));
  world.agree([&] {
    require_visible(folder, path, world.rank());
    const RawFile file(path);
    const float value = 0;
    file.write(static_cast<Index>(offset + world.rank() * sizeof value),
               std::as_bytes(std::span(&value, 1)));
    file.sync();
  });
}

}  // namespace proa::checkpoint
