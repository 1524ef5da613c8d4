// Open MPI leaks from plug-ins that are unloaded by the time of the report, so that no suppression
// can name them. The status is one that no test expects.
extern "C" const char* __asan_default_options() { return "detect_leaks=0:exitcode=99"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1:exitcode=99"; }
