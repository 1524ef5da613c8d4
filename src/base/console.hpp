// Console output. Results go to standard output, and notes and progress to standard error. All
// ranks but the first are muted, so callers need not check their rank.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

namespace proa {

namespace console {

/// Fills standard input, output and error if they are closed. Otherwise the next file to be opened
/// would take their place, and messages would be written into it.
void reserve_standard_descriptors();
void mute();
/// Also appends every note to a file, including the notes written before this call.
void copy_notes_to(const std::string& path);
void write_result(std::string_view text);
void write_note(std::string_view line);
/// Prints even on a muted rank.
void write_error(std::string_view message);

/// Whether standard error reaches a terminal, directly or through mpirun.
bool on_terminal();
/// Shows a line that the next note or status replaces.
void show_status(std::string_view line);
void clear_status();

}  // namespace console

template <class... Arguments>
void print_result(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  console::write_result(fmt::format(format, std::forward<Arguments>(arguments)...) + '\n');
}

template <class... Arguments>
void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  console::write_note(fmt::format(format, std::forward<Arguments>(arguments)...));
}

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace proa
