#include "base/host_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <string>

namespace proa {
namespace {

/// The number after `label` in one of the kernel's files. With no label, the file's first number.
std::optional<double> kernel_figure(const std::filesystem::path& path,
                                    std::string_view label = "") {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) continue;
  double value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

/// The two versions of control groups name things differently.
struct GroupFiles {
  const char* folder;
  const char* limit;
  /// In memory.stat: the processes' own memory, and their shared memory.
  const char* anonymous;
  const char* shared;
};

constexpr GroupFiles version_2{"sys/fs/cgroup", "memory.max", "anon", "shmem"};
constexpr GroupFiles version_1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss",
                               "total_shmem"};

/// Any group on the way down to the process's own may set a limit.
double room_in_groups(const std::filesystem::path& root, const GroupFiles& files,
                      const std::filesystem::path& own_group) {
  const auto room_in = [&](const std::filesystem::path& group) {
    return kernel_figure(group / files.limit).value_or(HUGE_VAL) -
           kernel_figure(group / "memory.stat", files.anonymous).value_or(0) -
           kernel_figure(group / "memory.stat", files.shared).value_or(0);
  };
  std::filesystem::path group = root / files.folder;
  double room = room_in(group);
  for (const std::filesystem::path& name : own_group.relative_path())
    room = std::min(room, room_in(group /= name));
  return room;
}

}  // namespace

double available_host_memory(const std::filesystem::path& root) {
  double room = 1024 * kernel_figure(root / "proc/meminfo", "MemAvailable:").value_or(HUGE_VAL);
  // Each line is number:controllers:group, and in version 2 it lists no controllers.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);)
    if (controllers.empty() || controllers == "memory")
      room =
          std::min(room, room_in_groups(root, controllers.empty() ? version_2 : version_1, group));
  return room;
}

double available_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return HUGE_VAL;
  return static_cast<double>(limit.rlim_cur) -
         1024 * kernel_figure("/proc/self/status", "VmSize:").value_or(0);
}

}  // namespace proa
