#include "base/console.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/errors.hpp"

namespace proa::console {
namespace {

struct State {
  bool muted = false;
  bool status_shown = false;
  std::string early_notes;
  std::ofstream log;
};

State& state() {
  static State instance;
  return instance;
}

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void speak(std::string_view line) {
  clear_status();
  const std::string text = std::string(line) + '\n';
  write_to_stderr(text);
  if (state().log.is_open()) {
    state().log.clear();  // the disk may have room again
    state().log << text << std::flush;
  } else {
    state().early_notes += text;
  }
}

// mpirun gives its ranks pipes, and passes what they write on to its own standard error.
bool launcher_on_terminal() {
  if (!std::getenv("OMPI_COMM_WORLD_SIZE")) return false;
  struct stat own {};
  if (fstat(STDERR_FILENO, &own) != 0 || !S_ISFIFO(own.st_mode)) return false;
  std::string target(64, '\0');
  const std::string link = fmt::format("/proc/{}/fd/2", getppid());
  return readlink(link.c_str(), target.data(), target.size()) > 0 &&
         (target.starts_with("/dev/pts/") || target.starts_with("/dev/tty"));
}

}  // namespace

void reserve_standard_descriptors() {
  // Each is opened in the wrong direction, so that using it still fails.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void mute() { state().muted = true; }

void copy_notes_to(const std::string& path) {
  if (state().muted) return;
  state().log.open(path, std::ios::app);
  if (!state().log) throw InputError("cannot write {}: {}", path, std::strerror(errno));
  state().log << std::exchange(state().early_notes, {}) << std::flush;
}

void write_result(std::string_view text) {
  if (state().muted) return;
  clear_status();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw Failure("cannot write to standard output: {}", std::strerror(errno));
}

void write_note(std::string_view line) {
  if (!state().muted) speak(line);
}

void write_error(std::string_view message) { speak(fmt::format("proa: error: {}", message)); }

bool on_terminal() {
  static const bool watched = isatty(STDERR_FILENO) != 0 || launcher_on_terminal();
  return watched;
}

void show_status(std::string_view line) {
  if (state().muted) return;
  write_to_stderr(fmt::format("\r{}\033[K", line));
  state().status_shown = true;
}

void clear_status() {
  if (std::exchange(state().status_shown, false)) write_to_stderr("\r\033[K");
}

}  // namespace proa::console
