#include <filesystem>

#include "../fuzz/targets.hpp"
#include "base/files.hpp"
#include "environment.hpp"

namespace proa::testing {
namespace {

TEST(FuzzFindings, AreNowAcceptedOrRefusedAsBadInput) {
  int replayed = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(data_file("../fuzz/found"))) {
    if (!entry.is_regular_file()) continue;
    ++replayed;
    try {
      fuzz::targets().at(entry.path().parent_path().filename())(read_if_present(entry.path()),
                                                                scratch_file("finding"));
    } catch (const InputError&) {
    } catch (const std::exception& error) {
      ADD_FAILURE() << entry.path() << ": " << error.what();
    }
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace proa::testing
