#include "base/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa {
namespace {

static_assert(std::endian::native == std::endian::little, "every format here is little-endian");

/// The file from which this thread is copying, if any.
thread_local const MappedFile* file_being_read = nullptr;
struct sigaction earlier_bus_action;

}  // namespace

MappedFile::MappedFile(const std::string& path) : path_(path) {
  static std::once_flag handler_installed;
  std::call_once(handler_installed, [] {
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_bus_action);
  });
  require_readable(path);
  if (!std::filesystem::is_regular_file(path))
    throw InputError("cannot read {}: not a regular file", path);
  const std::size_t size = std::filesystem::file_size(path);
  if (size == 0) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (data == MAP_FAILED) throw Failure("cannot map {}: {}", path, std::strerror(error));
  bytes_ = {static_cast<const char*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::expect_random_access() const {
  if (!bytes_.empty()) madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_RANDOM);
}

void MappedFile::copy_out(std::int64_t offset, std::int64_t count, void* destination) const {
  if (offset < 0 || offset > size() - count)
    throw InputError("{} has no byte {}; it is damaged, or has changed", path_, offset);
  file_being_read = this;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(destination, bytes_.data() + offset, count);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  file_being_read = nullptr;
  if (has_failed_)
    throw InputError("cannot read {}: it has been cut short, or its disk has failed", path_);
}

// A handler cannot throw. So it marks the file, and maps zeros over it, which lets the copy finish.
void MappedFile::on_bus_error(int number, siginfo_t* /*details*/, void* /*context*/) {
  if (const MappedFile* file = file_being_read) {
    file->has_failed_ = true;
    if (mmap(const_cast<char*>(file->bytes_.data()), file->bytes_.size(), PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED)
      return;
  }
  sigaction(number, &earlier_bus_action, nullptr);
  std::raise(number);
}

}  // namespace proa
