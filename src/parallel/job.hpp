#pragma once

#include <string>
#include <string_view>

#include "parallel/communicator.hpp"

namespace proa::parallel {

std::string host_name();

/// The ranks that were launched together. With no launcher, MPI is never started, so the program
/// also runs on login nodes that forbid it.
class Job {
 public:
  Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  const Communicator& world() const { return world_; }

  /// Throws if Slurm started several tasks that MPI does not join into one job.
  void require_joined() const;

  /// Prints the error once. On several ranks it then ends the whole job with `status`, whether the
  /// others have failed too or not.
  void fail(int status, std::string_view message) const;

 private:
  bool uses_mpi_;
  Communicator world_;
  Communicator failures_;
};

/// Why a second thread may not take turns at calling MPI, or an empty string if it may.
std::string obstacle_to_mpi_thread();

/// Such as "Open MPI v4.1.4".
std::string mpi_library();

}  // namespace proa::parallel
