#include "train/diagnostics/profile_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

namespace proa::train {
namespace {

std::string as_line(const ProfileEntry& entry) {
  return fmt::format("{} {} {} {} {} {}\n", static_cast<int>(entry.work.activity), entry.seconds,
                     entry.calls, entry.work.flops, entry.work.bytes, entry.name);
}

bool read_line(std::istream& lines, ProfileEntry& entry) {
  int activity = 0;
  lines >> activity >> entry.seconds >> entry.calls >> entry.work.flops >> entry.work.bytes;
  entry.work.activity = static_cast<Activity>(activity);
  return bool(std::getline(lines >> std::ws, entry.name));
}

std::string rate_of(const ProfileRow& row) {
  if (row.work.flops > 0) return fmt::format("{:.0f} GFLOP/s", row.work.flops / row.seconds / 1e9);
  return row.work.bytes > 0 ? fmt::format("{:.1f} GB/s   ", row.work.bytes / row.seconds / 1e9)
                            : "";
}

}  // namespace

const char* name_of(Activity activity) {
  constexpr std::array names{"computing", "communicating", "waiting"};
  return names.at(static_cast<std::size_t>(activity));
}

std::vector<ProfileRow> summarise_profile(const Profile& profile, Index steps,
                                          const parallel::Communicator& world) {
  ProfileEntry rest{.name = "between kernels", .seconds = profile.seconds()};
  std::string own;
  for (const ProfileEntry& entry : profile.entries()) {
    own += as_line(entry);
    rest.seconds -= entry.seconds;
  }
  std::map<std::string, ProfileRow> by_name;
  const double share = 1.0 / static_cast<double>(steps * world.size());
  for (const std::string& text : world.gather(own + as_line(rest))) {
    std::istringstream lines(text);
    for (ProfileEntry entry; read_line(lines, entry);) {
      ProfileRow& row = by_name[entry.name];
      row.name = entry.name;
      row.work = {entry.work.activity, row.work.flops + share * entry.work.flops,
                  row.work.bytes + share * entry.work.bytes};
      row.seconds += share * entry.seconds;
      row.calls += share * static_cast<double>(entry.calls);
      row.most_seconds = std::max(row.most_seconds, entry.seconds / static_cast<double>(steps));
    }
  }
  std::vector<ProfileRow> rows;
  for (const auto& [name, row] : by_name) rows.push_back(row);
  std::ranges::sort(rows, std::greater(), &ProfileRow::seconds);
  return rows;
}

std::string profile_table(const std::vector<ProfileRow>& rows) {
  std::map<Activity, double> by_activity;
  double total = 0;
  for (const ProfileRow& row : rows) {
    total += row.seconds;
    by_activity[row.work.activity] += row.seconds;
  }
  std::string table =
      fmt::format("{:<30}{:>10}{:>8}{:>11}{:>8}{:>15}\n", "In a step, on a mean rank", "ms",
                  "share", "slowest ms", "calls", "rate");
  for (const ProfileRow& row : rows)
    table += fmt::format("{:<30}{:>10.2f}{:>7.1f}%{:>11.2f}{:>8.0f}{:>15}\n", row.name,
                         1e3 * row.seconds, 100 * row.seconds / total, 1e3 * row.most_seconds,
                         row.calls, rate_of(row));
  table += fmt::format("In all {:.2f} ms", 1e3 * total);
  for (const auto& [activity, seconds] : by_activity)
    table += fmt::format(", {:.1f}% {}", 100 * seconds / total, name_of(activity));
  return table;
}

}  // namespace proa::train
