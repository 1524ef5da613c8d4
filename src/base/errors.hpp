#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace proa {

namespace exit_status {
constexpr int done = 0;
constexpr int failure = 1;
constexpr int bad_input = 2;
constexpr int run_again = 75;
}  // namespace exit_status

/// An error that the user can fix. The message names the file and line or the key, the value, and
/// how to fix it.
class InputError : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit InputError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// A file whose contents have been corrupted or truncated since it was written.
class DamagedFile : public InputError {
 public:
  using InputError::InputError;
};

/// The input was good, but the work could not be done.
class Failure : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit Failure(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

}  // namespace proa
