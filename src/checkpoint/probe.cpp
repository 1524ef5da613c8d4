#include "checkpoint/probe.hpp"

#include <dirent.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/errors.hpp"
#include "checkpoint/hdf5_file.hpp"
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

/// A collective open would fail obscurely, or hang, if the ranks saw different folders.
void require_shared(const std::string& folder, const std::string& path,
                    const parallel::Communicator& world) {
  std::optional<PartialFile> marker;
  world.on_first_rank([&] { marker.emplace(path); });
  world.agree([&] {
    const auto is_visible = [&] { return access(partial_name(path).c_str(), W_OK) == 0; };
    if (is_visible()) return;
    forget_failed_lookups(folder);
    if (!is_visible())
      throw InputError(
          "rank {} on {} cannot write in {}: {}; the run directory must be on a file system that "
          "all nodes share",
          world.rank(), parallel::host_name(), folder, std::strerror(errno));
  });
}

}  // namespace

void probe_writing(const std::string& folder, Index bytes, const parallel::Communicator& world) {
  require_shared(folder, folder + "/probe-marker", world);
  Hdf5File file(folder + "/probe", world, bytes);
  const DatasetInfo dataset{.name = "ranks", .shape = {world.size()}};
  file.create(dataset);
  const float value = 0;
  world.agree([&] { file.write(dataset, {.rows = {0, 1}, .columns = {world.rank(), 1}}, &value); });
  file.close();
}

}  // namespace proa::checkpoint
