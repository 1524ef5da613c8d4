#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "kernels/runtime/tensor.hpp"

namespace proa::checkpoint {

/// Writes bytes at given offsets into a partial file that another rank may have created. It uses
/// neither MPI nor HDF5, so any thread can. Errors throw `Failure`.
class RawFile {
 public:
  /// `path` is the file's final name.
  explicit RawFile(const std::string& path);
  RawFile(const RawFile&) = delete;
  RawFile& operator=(const RawFile&) = delete;
  ~RawFile();

  /// If `bytes` is aligned in memory as `offset` is in the file, most of it bypasses the page
  /// cache. That spares the cores that training uses, and the job's memory.
  void write(Index offset, std::span<const std::byte> bytes) const;
  /// Returns once all that was written is on disk.
  void sync() const;
  /// Makes this host read the file afresh. Its cache may not notice what other hosts write next.
  void forget_cached_pages() const;

 private:
  void write_through_cache(Index offset, std::span<const std::byte> bytes) const;
  [[noreturn]] void fail() const;

  std::string path_;
  int descriptor_;
  /// It is negative if the file system has no direct I/O.
  int direct_descriptor_ = -1;
};

}  // namespace proa::checkpoint
