#include "store/run_directory.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view deck_heading = "# Written by proa at every launch of this run.\n";

std::string checkpoint_name(Index step) { return fmt::format("step-{:08}.h5", step); }

/// Replaces the link in one move, so that a reader always finds one.
void point_link(const std::string& link, Index step) {
  fs::remove(partial_name(link));
  fs::create_symlink(checkpoint_name(step), partial_name(link));
  fs::rename(partial_name(link), link);
}

}  // namespace

std::string RunDirectory::locate(const RunConfig& run) {
  if (!run.explicit_folder.empty()) return run.explicit_folder;
  const fs::path folder =
      fs::path(run.parent_folder) / (run.folder_name.empty() ? run.name : run.folder_name);
  if (run.resume) return folder;
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y-%m-%d_%H-%M-%S", localtime_r(&now, &local));
  return folder / stamp.data();
}

std::string RunDirectory::file(const std::string& name) const { return fs::path(path_) / name; }

std::string RunDirectory::checkpoint(Index step) const {
  return file("checkpoints/" + checkpoint_name(step));
}

std::vector<Index> RunDirectory::saved_steps() const {
  std::vector<Index> steps;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(file("checkpoints"), error)) {
    const std::string name = entry.path().filename();
    Index step = -1;
    if (name.starts_with("step-")) std::from_chars(&name[5], name.data() + name.size(), step);
    if (step >= 0 && name == checkpoint_name(step)) steps.push_back(step);
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw InputError("cannot use {} as the run directory: {}", path_, error.message());
  std::ranges::sort(steps);
  return steps;
}

void RunDirectory::require_room_for(const std::vector<std::string>& names) const {
  std::error_code unreadable;
  if (fs::exists(file("deck.yaml"), unreadable) &&
      MappedFile(file("deck.yaml")).bytes().starts_with(deck_heading))
    return;
  for (const std::string& name : names)
    if (fs::exists(file(name), unreadable))
      throw InputError(
          "a new run would replace {}; move it, or choose another "
          "exp_manager.explicit_log_dir",
          file(name));
}

void RunDirectory::write_deck(const std::string& text) const {
  write_file(file("deck.yaml"), std::string(deck_heading) + text);
}

void RunDirectory::create() const {
  std::error_code error;
  fs::create_directories(file("checkpoints"), error);
  if (error)
    throw InputError("cannot create the run directory {}: {}; set exp_manager.explicit_log_dir",
                     path_, error.message());
}

void RunDirectory::tidy_checkpoints(const RunConfig& run, const MetricHistory& history) const {
  const std::vector<Index> saved = saved_steps();
  point_link(file("checkpoints/last.h5"), saved.back());

  std::vector<Point> ranked = history.points(run.monitor);
  std::erase_if(ranked, [&](const Point& point) {
    return !std::isfinite(point.value) || !std::ranges::binary_search(saved, point.step);
  });
  std::ranges::stable_sort(ranked, {}, [&](const Point& point) {
    return run.higher_is_better ? -point.value : point.value;
  });
  if (run.best_kept >= 0) ranked.resize(std::min<Index>(std::ssize(ranked), run.best_kept));
  if (ranked.empty())
    fs::remove(file("checkpoints/best.h5"));
  else
    point_link(file("checkpoints/best.h5"), ranked.front().step);

  for (const Index step : saved)
    if (run.best_kept >= 0 && step != saved.back() &&
        std::ranges::count(ranked, step, &Point::step) == 0)
      fs::remove(checkpoint(step));
}

std::string find_checkpoint(const std::string& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return path;
  for (const char* name : {"checkpoints/best.h5", "checkpoints/last.h5", "best.h5", "last.h5"})
    if (fs::exists(fs::path(path) / name, unreadable)) return fs::path(path) / name;
  const RunDirectory run(path);
  if (const std::vector<Index> steps = run.saved_steps(); !steps.empty())
    return run.checkpoint(steps.back());
  throw InputError("{} holds no checkpoint; give a run directory or a .h5 file", path);
}

}  // namespace proa
