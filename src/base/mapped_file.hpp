#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace proa {

/// A read-only, memory-mapped file.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  /// Stops the system from reading ahead, which would fetch megabytes for every few bytes used.
  void expect_random_access() const;

  std::string_view bytes() const { return bytes_; }
  std::int64_t size() const { return static_cast<std::int64_t>(bytes_.size()); }

  /// The little-endian value at `offset`, which need not be aligned. If the file has been cut short
  /// or its disk fails, this throws an InputError, where reading `bytes` would raise SIGBUS.
  template <class Value>
  Value at(std::int64_t offset) const {
    Value value{};
    copy_out(offset, sizeof value, &value);
    return value;
  }

  /// The same for `count` consecutive values.
  template <class Value>
  std::vector<Value> values_at(std::int64_t offset, std::int64_t count) const {
    std::vector<Value> values(count);
    if (count > 0) copy_out(offset, count * sizeof(Value), values.data());
    return values;
  }

 private:
  void copy_out(std::int64_t offset, std::int64_t count, void* destination) const;
  static void on_bus_error(int number, siginfo_t* details, void* context);

  std::string path_;
  std::string_view bytes_;
  mutable std::atomic<bool> has_failed_{false};
};

}  // namespace proa
