#include "base/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <bit>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/errors.hpp"

namespace proa {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "every format here is little-endian");

[[noreturn]] void fail_to_write(const std::string& path) {
  throw Failure("cannot write {}: {}", path, std::strerror(errno));
}

bool sync(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  return synced;
}

}  // namespace

void require_readable(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0)
    throw InputError("cannot read {}: {}", path, std::strerror(errno));
  if (fs::is_directory(path)) throw InputError("cannot read {}: it is a folder, not a file", path);
}

std::string read_if_present(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

MappedFile::MappedFile(const std::string& path) {
  require_readable(path);
  if (!fs::is_regular_file(path)) throw InputError("cannot read {}: not a regular file", path);
  const std::size_t size = fs::file_size(path);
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

std::string partial_name(const std::string& path) { return path + ".partial"; }

void start_flushing(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  close(descriptor);
}

void publish(const std::string& path) {
  const std::string partial = partial_name(path);
  if (!sync(partial) || std::rename(partial.c_str(), path.c_str()) != 0) fail_to_write(path);
  // Some file systems cannot sync a folder. The file itself is whole either way.
  sync(fs::absolute(path).parent_path());
}

NewFile::NewFile(std::string path) : path_(std::move(path)) {
  const char* mode = path_.ends_with(".gz") ? "wb" : "wbT";  // T passes the bytes through
  std::error_code unknown;
  in_place_ = fs::exists(path_, unknown) && !fs::is_regular_file(path_, unknown);
  if (!in_place_ && fs::is_symlink(path_, unknown)) path_ = fs::weakly_canonical(path_);
  file_ = gzopen((in_place_ ? path_ : partial_name(path_)).c_str(), mode);
  if (!file_) throw InputError("cannot write {}: {}", path_, std::strerror(errno));
}

NewFile::~NewFile() {
  if (file_) gzclose(file_);
  if (!in_place_) std::remove(partial_name(path_).c_str());
}

void NewFile::write(std::string_view bytes) {
  if (!bytes.empty() && gzfwrite(bytes.data(), bytes.size(), 1, file_) != 1) fail_to_write(path_);
}

void NewFile::finish() {
  if (file_ && gzclose(std::exchange(file_, nullptr)) != Z_OK) fail_to_write(path_);
}

void NewFile::commit() {
  finish();
  if (!in_place_) publish(path_);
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
