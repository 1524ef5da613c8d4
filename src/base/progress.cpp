#include "base/progress.hpp"

#include "base/words.hpp"

namespace proa {
namespace {

constexpr std::int64_t bar_width = 16;
constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 10;

}  // namespace

Progress::Progress(std::string unit, std::int64_t done, std::int64_t total)
    : unit_(std::move(unit)), first_(done), total_(total) {}

void Progress::update(std::int64_t done, std::string_view detail) {
  const double now = clock_.seconds();
  const bool bar = console::on_terminal();
  if (done <= first_ || done > total_ ||
      now - last_shown_ < (bar ? seconds_between_bars : seconds_between_lines))
    return;
  last_shown_ = now;
  const double left = now / static_cast<double>(done - first_) * static_cast<double>(total_ - done);
  const std::string text = fmt::format("{} {}/{}  {}{}{} left", unit_, done, total_, detail,
                                       detail.empty() ? "" : "  ", readable_seconds(left));
  if (!bar) return console::write_note(text);
  const std::int64_t filled = bar_width * done / total_;
  // Cut to the narrowest usual terminal, since a line that wraps cannot be redrawn.
  console::show_status(
      fmt::format("[{:#<{}}{:.<{}}] {}", "", filled, "", bar_width - filled, text).substr(0, 79));
}

}  // namespace proa
