#pragma once

#include <string>

namespace proa {

/// The temporary name under which `path` is written until it is complete.
std::string partial_name(const std::string& path);
/// Waits until what has been written to the file is on the disk.
void sync_file(const std::string& path);
/// Syncs `partial_name(path)`, renames it to `path`, and syncs the folder.
void publish(const std::string& path);

/// Whether `path` still names the file that is open as `descriptor`.
bool names_open_file(const std::string& path, int descriptor);

/// One job's claim on an output: a new, empty file at `partial_name(path)`, which is removed unless
/// it is published. A lock refuses a second job. Where locks do not reach from host to host, the
/// second job replaces the file and the first fails to publish, so the two are never mixed.
class PartialFile {
 public:
  explicit PartialFile(std::string path);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  int descriptor() const { return descriptor_; }
  /// Throws if another job has replaced the file.
  void require_still_ours() const;
  void publish() const;

 private:
  void remove_abandoned() const;
  [[noreturn]] void refuse() const;

  std::string path_;
  std::string partial_;
  int descriptor_ = -1;
};

}  // namespace proa
