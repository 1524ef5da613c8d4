#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace proa {

/// Reads a .safetensors file, a tensor at a time.
class Safetensors {
 public:
  explicit Safetensors(std::string path);

  const std::string& path() const { return path_; }
  bool has(const std::string& name) const { return entries_.contains(name); }
  std::vector<std::string> names() const;
  const std::vector<std::int64_t>& shape(const std::string& name) const;

  /// Of an F32 and of an I64 tensor.
  std::vector<float> floats(const std::string& name) const;
  std::vector<std::int64_t> integers(const std::string& name) const;

 private:
  struct Entry {
    std::string type;
    std::vector<std::int64_t> shape;
    std::string_view bytes;
  };

  const Entry& find(const std::string& name) const;
  template <class Value>
  std::vector<Value> values(const std::string& name, std::string_view type) const;

  std::string path_;
  MappedFile file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace proa
