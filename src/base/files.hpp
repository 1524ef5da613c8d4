#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/partial_file.hpp"

struct gzFile_s;

namespace proa {

/// Throws an InputError with the reason, unless `path` can be read and is not a folder.
void require_readable(const std::string& path);

/// A file's size in bytes, or 0 if it is a pipe or cannot be reached.
std::int64_t size_if_regular(const std::string& path);

/// Returns a small file's contents, or an empty string if it cannot be read.
std::string read_if_present(const std::string& path);

/// A file that is read in pieces, from any thread, with none of it held in memory.
class OpenFile {
 public:
  explicit OpenFile(const std::string& path);
  /// Asks for an empty temporary file, which has no name and so disappears with the process. The
  /// default folder is TMPDIR.
  struct Scratch {
    std::string folder;
  };
  explicit OpenFile(const Scratch& scratch);
  OpenFile() : OpenFile(Scratch{}) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  /// Throws an InputError if the file has become shorter.
  std::string read(std::int64_t offset, std::int64_t count) const;
  void append(std::string_view bytes) const;
  std::int64_t size() const;
  /// A path by which this process can open the file again.
  std::string own_path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  std::string name_;
  int descriptor_;
};

/// Starts writing the file's cached data to disk, so that a later sync has little left to do.
void start_flushing(const std::string& path);

/// A file that appears under its name only when `commit` has written all of it. A device or pipe,
/// which cannot be replaced, is written in place. If the name ends in .gz, the file is gzipped.
class NewFile {
 public:
  explicit NewFile(std::string path);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void write(std::string_view bytes);
  template <class Value>
  void write_value(const Value& value) {
    write({reinterpret_cast<const char*>(&value), sizeof value});
  }
  /// Closes the file without publishing it, so that a full disk or a rival job is noticed before
  /// any old file is replaced.
  void finish();
  void commit();

 private:
  std::string path_;
  /// Absent if the file is written in place.
  std::optional<PartialFile> partial_;
  gzFile_s* file_ = nullptr;
};

void write_file(const std::string& path, std::string_view bytes);
void append_to_file(const std::string& path, std::string_view bytes);

}  // namespace proa
