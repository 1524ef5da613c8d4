#include "parallel/job.hpp"

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "parallel/mpi_calls.hpp"

namespace proa::parallel {
namespace {

constexpr double seconds_for_all_to_fail = 5;

long number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? std::strtol(text, nullptr, 10) : 0;
}

long slurm_tasks() { return number_in("SLURM_STEP_NUM_TASKS"); }

bool launched() {
  constexpr std::array marks{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK",  "PMI_RANK", "PMI_SIZE",
                             "PALS_RANKID",          "ALPS_APP_PE"};
  return slurm_tasks() > 1 ||
         std::ranges::any_of(marks, [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Job::Job() : uses_mpi_(launched()) {
  if (!uses_mpi_) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  world_ = Communicator(MPI_Comm_c2f(MPI_COMM_WORLD));
  failures_ = world_.split(0);
  if (world_.rank() != 0) console::mute();
}

Job::~Job() {
  if (uses_mpi_) MPI_Finalize();
}

void Job::require_joined() const {
  if (world_.size() > 1) return;
  // A launcher that runs inside another's job inherits the outer one's variables. Open MPI's own
  // launcher is the innermost, and otherwise one that speaks PMI.
  if (number_in("OMPI_COMM_WORLD_SIZE") == 1) return;
  const bool is_from_mpirun = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
  if (!is_from_mpirun && number_in("PMI_SIZE") == 1) return;
  if (!is_from_mpirun && slurm_tasks() > 1)
    throw InputError(
        "srun started {} tasks, but MPI sees each as a job of its own; launch with "
        "mpirun, or with srun --mpi=pmix",
        slurm_tasks());
  struct Sign {
    const char* variable;
    long value_when_alone;
  };
  for (const auto& [variable, value_when_alone] :
       {Sign{"OMPI_COMM_WORLD_SIZE", 1}, Sign{"PMI_SIZE", 1}, Sign{"PALS_LOCAL_SIZE", 1},
        Sign{"PMI_RANK", 0}, Sign{"PMIX_RANK", 0}, Sign{"PALS_RANKID", 0}, Sign{"ALPS_APP_PE", 0}})
    if (number_in(variable) > value_when_alone)
      throw InputError(
          "{}={} shows that a launcher started several processes, but MPI sees each as a job of "
          "its own; use the mpirun that comes with {}",
          variable, number_in(variable), mpi_library());
}

void Job::fail(int status, std::string_view message) const {
  if (world_.size() == 1) return console::write_error(message);

  // Lower ranks time out sooner, so that one rank's abort stops the others from printing the same
  // error.
  const double patience = seconds_for_all_to_fail + std::min(0.25 * world_.rank(), 20.0);
  MPI_Request everyone = MPI_REQUEST_NULL;
  MPI_Ibarrier(mpi_of(failures_), &everyone);
  int all_failed = 0;
  for (const Stopwatch clock; all_failed == 0 && clock.seconds() < patience;) {
    MPI_Test(&everyone, &all_failed, MPI_STATUS_IGNORE);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (all_failed == 0) {
    console::write_error(fmt::format("on rank {}: {}", world_.rank(), message));
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  if (world_.rank() == 0) console::write_error(message);
  // The launcher kills every rank as soon as one exits, so none may leave before the message.
  MPI_Barrier(mpi_of(failures_));
  // Exit without MPI_Finalize, which could wait for the transfers that the error cut short.
  std::fflush(nullptr);
  _exit(status);
}

std::string obstacle_to_mpi_thread() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED) return "this MPI does not allow one";
#ifdef OPEN_MPI
  // These versions grant MPI_THREAD_SERIALIZED, but set up UCX for a single thread. Version 4 keeps
  // a component loaded only if it uses it, and version 5 has its components built in.
  constexpr int version =
      10000 * OMPI_MAJOR_VERSION + 100 * OMPI_MINOR_VERSION + OMPI_RELEASE_VERSION;
  constexpr bool has_fault = version < 40107 || (version >= 50000 && version < 50004);
  const char* sign_of_ucx = version < 50000 ? "mca_pml_ucx" : "libucp";
  if (has_fault && read_if_present("/proc/self/maps").find(sign_of_ucx) != std::string::npos)
    return "UCX needs Open MPI 4.1.7 or 5.0.4 for one";
#endif
  return "";
}

std::string mpi_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string_view(",\n\0", 3)));
}

}  // namespace proa::parallel
