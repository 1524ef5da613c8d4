#include "base/host_memory.hpp"

#include <fstream>
#include <map>

#include "support/environment.hpp"

namespace proa::testing {
namespace {

/// On a node with 1,024,000 bytes available.
double available_given(const std::string& name, std::map<std::string, std::string> files) {
  const std::filesystem::path root = scratch_file(name);
  files["proc/meminfo"] = "MemTotal: 4000 kB\nMemFree: 10 kB\nMemAvailable: 1000 kB\n";
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }
  return available_host_memory(root);
}

TEST(HostMemory, IsLimitedByTheNodeAndByEveryControlGroupAboveTheProcess) {
  EXPECT_EQ(available_given("no-groups", {}), 1'024'000);
  EXPECT_EQ(available_given("version-2", {{"proc/self/cgroup", "0::/job_7/step_0\n"},
                                          {"sys/fs/cgroup/job_7/memory.max", "9000\n"},
                                          {"sys/fs/cgroup/job_7/memory.stat",
                                           "anon 5000\nfile 3900\nshmem 100\n"},
                                          {"sys/fs/cgroup/job_7/step_0/memory.max", "max\n"}}),
            3900);
  EXPECT_EQ(
      available_given("version-1",
                      {{"proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/job_7\n"},
                       {"sys/fs/cgroup/memory/job_7/memory.limit_in_bytes", "9000\n"},
                       {"sys/fs/cgroup/memory/job_7/memory.stat", "rss 1\ntotal_rss 2000\n"}}),
      7000);
}

}  // namespace
}  // namespace proa::testing
