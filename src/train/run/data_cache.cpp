#include "train/run/data_cache.hpp"

#include "parallel/threads.hpp"

namespace proa::train {
namespace {

constexpr const char* cache_folder_name = "data-cache";

}  // namespace

data::PairLoader make_pair_loader(const checkpoint::RunConfig& run,
                                  const checkpoint::RunDirectory& directory, bool is_training,
                                  const parallel::Communicator& world) {
  const parallel::Workers workers{world, parallel::plan_threads(world.node()).threads};
  if (!run.data_cache_folder.empty())
    return {.workers = workers, .cache_folder = run.data_cache_folder, .may_write = true};
  // Only rank 0 writes, and only it may look for a folder that does not exist yet.
  std::error_code unreadable;
  const bool may_write =
      is_training && world.rank() == 0 &&
      (directory.is_writable() || !std::filesystem::exists(directory.path(), unreadable));
  return {.workers = workers,
          .cache_folder = directory.file(cache_folder_name),
          .may_write = may_write,
          .least_cached_bytes = std::int64_t{64} << 10};
}

UnclaimedFolder::UnclaimedFolder(const checkpoint::RunDirectory& directory) {
  std::error_code error;
  for (std::filesystem::path folder = std::filesystem::absolute(directory.path(), error);
       folder.has_relative_path() && !std::filesystem::exists(folder, error);
       folder = folder.parent_path())
    absent_.push_back(folder);
}

UnclaimedFolder::~UnclaimedFolder() {
  constexpr double seconds_worth_keeping = 30;
  if (absent_.empty() || clock_.seconds() > seconds_worth_keeping) return;
  std::error_code ignored;
  // Anything else in the folder shows that another job has claimed it meanwhile.
  for (const auto& entry : std::filesystem::directory_iterator(absent_.front(), ignored))
    if (entry.path().filename() != cache_folder_name) return;
  const std::filesystem::path cache = absent_.front() / cache_folder_name;
  for (const auto& entry :
       std::vector<std::filesystem::path>(std::filesystem::directory_iterator(cache, ignored), {}))
    if (entry.extension() != ".partial") std::filesystem::remove_all(entry, ignored);
  std::filesystem::remove(cache, ignored);
  for (const std::filesystem::path& folder : absent_) std::filesystem::remove(folder, ignored);
}

}  // namespace proa::train
