#include "io/input_file.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa::io {
namespace {

std::FILE* open_for_reading(const std::string& path) {
  if (path == "-") return fdopen(dup(STDIN_FILENO), "rb");
  require_readable(path);
  return std::fopen(path.c_str(), "rb");
}

}  // namespace

InputFile::InputFile(const std::string& path, std::string name)
    : name_(std::move(name)), file_(open_for_reading(path), std::fclose) {
  if (!file_) throw InputError("cannot read {}: {}", name_, std::strerror(errno));
  read_block();
}

std::string_view InputFile::next_block() {
  if (std::exchange(started_, true)) read_block();
  return block_;
}

bool InputFile::would_wait() const {
  pollfd watched{fileno(file_.get()), POLLIN, 0};
  return !ended_ && poll(&watched, 1, 0) == 0;
}

void InputFile::read_block() {
  block_.resize(block_bytes);
  std::size_t filled = 0;
  while (!ended_ && filled < block_bytes) {
    if (filled > 0 && block_[filled - 1] == '\n' && would_wait()) break;
    const ssize_t count = read(fileno(file_.get()), &block_[filled], block_bytes - filled);
    if (count < 0 && errno != EINTR)
      throw InputError("cannot read {}: {}", name_, std::strerror(errno));
    ended_ = count == 0;
    filled += std::max<ssize_t>(count, 0);
  }
  block_.resize(filled);
  bytes_read_ += std::ssize(block_);
}

}  // namespace proa::io
