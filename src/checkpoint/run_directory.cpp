#include "checkpoint/run_directory.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view deck_heading = "# Written by proa at every launch of this run.";

std::string checkpoint_name(Index step) { return fmt::format("step-{:08}.h5", step); }

/// Replaces the link atomically, so that a reader always finds one.
void point_link(const std::string& link, Index step) {
  if (std::error_code absent; fs::read_symlink(link, absent) == checkpoint_name(step)) return;
  fs::remove(partial_name(link));
  fs::create_symlink(checkpoint_name(step), partial_name(link));
  fs::rename(partial_name(link), link);
}

/// `stem`, or failing that the first of stem-2, stem-3 and so on that is not taken.
std::string unused_name(const std::string& stem) {
  std::string name = stem;
  for (int number = 2; fs::exists(name); ++number) name = fmt::format("{}-{}", stem, number);
  return name;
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

std::string RunDirectory::snapshot(Index step) const {
  return file("snapshots/" + checkpoint_name(step));
}

bool RunDirectory::is_writable() const {
  std::error_code unreadable;
  return fs::is_directory(path_, unreadable) && access(path_.c_str(), W_OK) == 0;
}

bool RunDirectory::holds(const std::string& path) const {
  std::error_code absent;
  return std::ranges::any_of(
      saved_steps(), [&](Index step) { return fs::equivalent(checkpoint(step), path, absent); });
}

bool RunDirectory::has_finished_save(const MetricHistory& history) const {
  std::error_code absent;
  return fs::equivalent(file("checkpoints/last.h5"), checkpoint(saved_steps().back()), absent) &&
         count_stored_points(file("metrics.h5")) == history.size();
}

std::vector<Index> RunDirectory::steps_in(const std::string& subfolder) const {
  std::vector<Index> steps;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(file(subfolder), error)) {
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

bool RunDirectory::has_been_launched() const {
  return read_if_present(file("deck.yaml")).starts_with(deck_heading);
}

void RunDirectory::write_deck(const std::string& text) const {
  write_file(file("deck.yaml"), fmt::format("{}\n{}", deck_heading, text));
}

bool RunDirectory::has_gone_back_to(const std::string& path) const {
  return ('\n' + read_if_present(file(".rollbacks"))).find('\n' + path + '\n') != std::string::npos;
}

void RunDirectory::remember_going_back_to(const std::string& path) const {
  if (!has_gone_back_to(path))
    write_file(file(".rollbacks"), read_if_present(file(".rollbacks")) + path + '\n');
}

void RunDirectory::require_no_clash_with(const std::vector<std::string>& names) const {
  if (has_been_launched()) return;
  std::error_code unreadable;
  for (const std::string& name : names)
    if (fs::exists(file(name), unreadable))
      throw InputError(
          "a new run would replace {}; move it, or choose another "
          "exp_manager.explicit_log_dir",
          file(name));
}

void RunDirectory::create(const std::string& subfolder) const {
  std::error_code error;
  fs::create_directories(file(subfolder), error);
  if (error)
    throw InputError("cannot create the run directory {}: {}; set exp_manager.explicit_log_dir",
                     path_, error.message());
}

void RunDirectory::remove_partial_files() const {
  std::error_code absent;
  for (const char* subfolder : {"checkpoints", "snapshots"}) {
    for (const auto& entry : fs::directory_iterator(file(subfolder), absent)) {
      // Open MPI names its scratch files after ours, so the suffix may be anywhere in the name.
      const std::string name = entry.path().filename();
      if ((name.starts_with("step-") || name.starts_with("probe")) &&
          name.find(partial_name("")) != std::string::npos)
        fs::remove(entry.path());
    }
  }
  // On NFS, the locks on these can outlive a node that crashed.
  for (const char* name : {"deck.yaml", "metrics.jsonl", "metrics.h5", ".rollbacks",
                           "tokenizer.model", "decoder_tokenizer.model"})
    fs::remove(partial_name(file(name)));
}

std::string RunDirectory::set_aside(const std::string& path) const {
  std::string name = unused_name(path + ".damaged");
  fs::rename(path, name);
  return name;
}

std::string RunDirectory::roll_back(const std::string& start, Index step) const {
  // If `start` comes from another run, none of this run's checkpoints lead up to it.
  const Index last_kept = holds(start) ? step : -1;
  std::vector<std::string> moved;
  for (const std::string subfolder : {"snapshots", "checkpoints"})
    for (const Index saved : steps_in(subfolder))
      if (saved > last_kept) moved.push_back(subfolder + "/" + checkpoint_name(saved));
  if (moved.empty()) return {};
  const fs::path aside = unused_name(file(fmt::format("before-rollback-to-{}", step)));
  fs::create_directory(aside);
  for (const char* name : {"deck.yaml", "metrics.jsonl", "metrics.h5"})
    if (fs::exists(file(name))) fs::copy_file(file(name), aside / name);
  for (const std::string& name : moved) {
    fs::create_directories((aside / name).parent_path());
    fs::rename(file(name), aside / name);
  }
  return aside;
}

std::vector<Index> RunDirectory::best_saved(const RunConfig& run, const RunRecord& record,
                                            std::uint64_t data_hash) const {
  const std::vector<Index> saved = saved_steps();
  std::vector<Index> ranked =
      rank_steps(run.monitor, record.history, record.state.validation, data_hash);
  std::erase_if(ranked, [&](Index step) { return !std::ranges::binary_search(saved, step); });
  if (run.best_kept >= 0) ranked.resize(std::min<Index>(std::ssize(ranked), run.best_kept));
  return ranked;
}

void RunDirectory::point_links(const RunConfig& run, const RunRecord& record) const {
  const std::vector<Index> best =
      best_saved(run, record, present_data_hash(record.state.validation));
  if (best.empty())
    fs::remove(file("checkpoints/best.h5"));
  else
    point_link(file("checkpoints/best.h5"), best.front());
  const std::vector<Index> saved = saved_steps();
  if (saved.empty())
    fs::remove(file("checkpoints/last.h5"));
  else
    point_link(file("checkpoints/last.h5"), saved.back());
}

void RunDirectory::remove_surplus(const RunConfig& run, const RunRecord& record) const {
  if (run.best_kept < 0) return;
  std::vector<Index> kept = best_saved(run, record, present_data_hash(record.state.validation));
  // Nothing says that a checkpoint for the present validation data is better than these.
  for (const ValidationPeriod& period : record.state.validation)
    if (const std::vector<Index> best = best_saved(run, record, period.data_hash); !best.empty())
      kept.push_back(best.front());
  const std::vector<Index> saved = saved_steps();
  for (Index i = 0; i + run.last_kept < std::ssize(saved); ++i)
    if (std::ranges::count(kept, saved[i]) == 0) fs::remove(checkpoint(saved[i]));
}

std::string find_checkpoint(const std::string& path) {
  std::error_code unreadable;
  if (!fs::is_directory(path, unreadable)) return path;
  for (const char* name : {"checkpoints/best.h5", "checkpoints/last.h5", "best.h5", "last.h5"})
    if (const fs::path link = fs::path(path) / name; fs::exists(link, unreadable))
      return fs::is_symlink(link) ? link.parent_path() / fs::read_symlink(link) : link;
  const RunDirectory run(path);
  if (const std::vector<Index> steps = run.saved_steps(); !steps.empty())
    return run.checkpoint(steps.back());
  throw InputError(
      "{} holds no checkpoint; give a run directory, a transformers folder with its config.json, "
      "or a .h5 file, which `proa import` makes of other models",
      path);
}

}  // namespace proa::checkpoint
