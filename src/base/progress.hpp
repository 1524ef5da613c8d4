#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/console.hpp"

namespace proa {

/// The unit in which progress through a file is shown.
constexpr std::int64_t mebibyte = 1 << 20;

/// Reports progress and the time left: as a bar on a terminal, and otherwise as an occasional line.
class Progress {
 public:
  /// `unit` is what is counted, such as "step". `done` of `total` are finished already.
  Progress(std::string unit, std::int64_t done, std::int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { console::clear_status(); }

  void update(std::int64_t done, std::string_view detail = {});

 private:
  std::string unit_;
  std::int64_t first_;
  std::int64_t total_;
  Stopwatch clock_;
  double last_shown_ = 0;
};

}  // namespace proa
