#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/profile.hpp"
#include "parallel/communicator.hpp"

namespace proa::train {

/// Means over the steps and the ranks.
struct Diagnostics {
  bool profile = false;
  /// Empty for no trace.
  std::string trace_path;
};

struct ProfileRow {
  std::string name;
  Work work;
  double seconds = 0;
  double calls = 0;
  /// On the rank that spent the longest.
  double most_seconds = 0;
};

/// Collective. Rank 0 gets the rows, longest first, with one for the time that no entry claimed.
std::vector<ProfileRow> summarise_profile(const Profile& profile, Index steps,
                                          const parallel::Communicator& world);

std::string profile_table(const std::vector<ProfileRow>& rows);
const char* name_of(Activity activity);

}  // namespace proa::train
