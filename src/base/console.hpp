// What the job says. Results go to standard output; notes and progress to standard error. Only one
// rank speaks, so callers need not ask which they are.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

namespace proa {

namespace console {

void mute();
/// Appends all notes, those so far included, to a file as well.
void copy_notes_to(const std::string& path);
void write_result(std::string_view text);
void write_note(std::string_view line);
/// Spoken even by a muted rank.
void write_error(std::string_view message);

/// Whether a person is watching standard error, be it through mpirun.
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
