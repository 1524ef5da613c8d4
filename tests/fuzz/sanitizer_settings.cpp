// Linked into the programs of the sanitized build.
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

// The exit status is one that no test expects.
extern "C" const char* __asan_default_options() { return "exitcode=99"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1:exitcode=99"; }
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }

// Open MPI and the libraries under it leak memory of their own, and so does HDF5 when it reads a
// damaged file.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libmpi.so\nleak:libopen-\nleak:mca_\nleak:libpmix\nleak:libevent\nleak:libhwloc\n"
         "leak:libhdf5\n";
}

// The next two replace MPI's functions, through its profiling interface.

extern "C" int MPI_Init_thread(int* count, char*** words, int wanted, int* provided) {
  const __lsan::ScopedDisabler leaks_are_not_ours;
  return PMPI_Init_thread(count, words, wanted, provided);
}

/// Checks for leaks now and not at exit, when Open MPI's plug-ins would be unloaded and no
/// suppression could name them.
extern "C" int MPI_Finalize() {
  __lsan_do_leak_check();
  return PMPI_Finalize();
}
