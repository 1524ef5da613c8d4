#include "base/partial_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/errors.hpp"

namespace proa {
namespace {

bool sync_path(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  return synced;
}

/// Takes the lock unless another holds it. A file system without locks counts as success.
bool try_lock(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace

std::string partial_name(const std::string& path) { return path + ".partial"; }

void sync_file(const std::string& path) {
  if (!sync_path(path)) throw Failure("cannot write {}: {}", path, std::strerror(errno));
}

void publish(const std::string& path) {
  const std::string partial = partial_name(path);
  if (!sync_path(partial) || std::rename(partial.c_str(), path.c_str()) != 0)
    throw Failure("cannot write {}: {}", path, std::strerror(errno));
  // Some file systems cannot sync a folder. The file itself is whole either way.
  sync_path(std::filesystem::absolute(path).parent_path());
}

bool names_open_file(const std::string& path, int descriptor) {
  struct stat held {};
  struct stat named {};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

PartialFile::PartialFile(std::string path) : path_(std::move(path)), partial_(partial_name(path_)) {
  remove_abandoned();
  descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0 && errno == EEXIST) refuse();
  if (descriptor_ < 0) {
    if (errno == ENOSPC || errno == EDQUOT)
      throw Failure("cannot write {}: {}", path_, std::strerror(errno));
    throw InputError("cannot write {}: {}", path_, std::strerror(errno));
  }
  if (!try_lock(descriptor_)) {
    close(descriptor_);
    refuse();
  }
}

PartialFile::~PartialFile() {
  if (names_open_file(partial_, descriptor_)) unlink(partial_.c_str());
  close(descriptor_);
}

void PartialFile::remove_abandoned() const {
  const int found = open(partial_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  if (found < 0) return;
  const bool is_abandoned = try_lock(found);
  if (is_abandoned && names_open_file(partial_, found)) unlink(partial_.c_str());
  close(found);
  if (!is_abandoned) refuse();
}

void PartialFile::refuse() const {
  throw InputError(
      "another job is writing {}; wait for it, or choose another name. If there is no such job, "
      "remove {}",
      path_, partial_);
}

void PartialFile::require_still_ours() const {
  if (!names_open_file(partial_, descriptor_))
    throw Failure("{} was removed, or another job took it over, so {} is not written", partial_,
                  path_);
}

void PartialFile::publish() const {
  // Syncing can take long, so it comes before the check and not between that and the renaming.
  if (fsync(descriptor_) != 0) throw Failure("cannot write {}: {}", path_, std::strerror(errno));
  require_still_ours();
  proa::publish(path_);
}

}  // namespace proa
