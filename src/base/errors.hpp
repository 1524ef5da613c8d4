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

/// Something the user can put right. The message names the file and line or the key, the value,
/// and the way out.
class InputError : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit InputError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// A stored file that is not what was written.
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
