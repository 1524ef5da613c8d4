#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/errors.hpp"

namespace proa {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path) {
  throw Failure("cannot write {}: {}", path, std::strerror(errno));
}

}  // namespace

void require_readable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0)
    throw InputError("cannot read {}: {}", path, std::strerror(errno));
  if (fs::is_directory(path)) throw InputError("cannot read {}: it is a folder, not a file", path);
}

std::int64_t size_if_regular(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

std::string read_if_present(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

OpenFile::OpenFile(const std::string& path)
    : name_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw InputError("cannot read {}: {}", path, std::strerror(errno));
}

OpenFile::OpenFile(const Scratch& scratch) {
  const char* usual = std::getenv("TMPDIR");
  const std::string folder =
      !scratch.folder.empty() ? scratch.folder : (usual && *usual != 0 ? usual : "/tmp");
  std::string path = fs::path(folder) / "proa-XXXXXX";
  name_ =
      fmt::format("a temporary file in {}{}", folder, scratch.folder.empty() ? " (TMPDIR)" : "");
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_to_write(name_);
  unlink(path.c_str());
}

OpenFile::~OpenFile() { close(descriptor_); }

std::string OpenFile::read(std::int64_t offset, std::int64_t count) const {
  std::string bytes(count, '\0');
  for (std::int64_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_, &bytes[done], count - done, offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0)
      throw InputError("cannot read {}: {}", name_,
                       got < 0 ? std::strerror(errno) : "it has become shorter");
    done += got;
  }
  return bytes;
}

void OpenFile::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to_write(name_);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::int64_t OpenFile::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0)
    throw InputError("cannot read {}: {}", name_, std::strerror(errno));
  return status.st_size;
}

void start_flushing(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(descriptor);
}

NewFile::NewFile(std::string path) : path_(std::move(path)) {
  const char* mode = path_.ends_with(".gz") ? "wb" : "wbT";  // T passes the bytes through
  std::error_code unknown;
  if (fs::exists(path_, unknown) && !fs::is_regular_file(path_, unknown)) {
    file_ = gzopen(path_.c_str(), mode);
  } else {
    if (fs::is_symlink(path_, unknown)) path_ = fs::weakly_canonical(path_);
    // zlib closes its copy of the descriptor, and the lock stays with ours.
    file_ = gzdopen(fcntl(partial_.emplace(path_).descriptor(), F_DUPFD_CLOEXEC, 0), mode);
  }
  if (!file_) throw InputError("cannot write {}: {}", path_, std::strerror(errno));
}

NewFile::~NewFile() {
  if (file_) gzclose(file_);
}

void NewFile::write(std::string_view bytes) {
  if (!bytes.empty() && gzfwrite(bytes.data(), bytes.size(), 1, file_) != 1) fail_to_write(path_);
}

void NewFile::finish() {
  if (file_ && gzclose(std::exchange(file_, nullptr)) != Z_OK) fail_to_write(path_);
  if (partial_) partial_->require_still_ours();
}

void NewFile::commit() {
  finish();
  if (partial_) partial_->publish();
}

void write_file(const std::string& path, std::string_view bytes) {
  NewFile file(path);
  file.write(bytes);
  file.commit();
}

void append_to_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::app);
  if (!(file << bytes << std::flush)) fail_to_write(path);
}

}  // namespace proa
