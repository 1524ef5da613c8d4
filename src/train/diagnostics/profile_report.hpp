#pragma once

#include <string>
#include <vector>

#include "kernels/runtime/profile.hpp"
#include "parallel/communicator.hpp"

namespace proa::train {

/// The diagnostics that the command line asks for.
struct Diagnostics {
  bool profile = false;
  /// Where to write the trace. If it is empty, none is recorded.
  std::string trace_path;
};

/// One row of a profile, averaged over the steps and the ranks.
struct ProfileRow {
  std::string name;
  Work work;
  double seconds = 0;
  double calls = 0;
  /// The time per step on the slowest rank.
  double most_seconds = 0;
};

/// Collective. Rank 0 gets the rows, longest first, including one for the time between kernels.
std::vector<ProfileRow> summarise_profile(const Profile& profile, Index steps,
                                          const parallel::Communicator& world);

std::string profile_table(const std::vector<ProfileRow>& rows);
const char* name_of(Activity activity);

}  // namespace proa::train
