// Tensors in other programs' files. The files are memory-mapped and read one tensor at a time.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/mapped_file.hpp"
#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::io {

/// A part of a memory-mapped file. The mapping lives as long as any of its parts.
struct FileBytes {
  /// Identifies the file in error messages.
  std::string name;
  std::string_view bytes;
  std::shared_ptr<const MappedFile> mapping;

  static FileBytes of(const std::string& path);
  FileBytes member(const std::string& member_name, Range range) const;
};

struct StoredTensor {
  enum class Type { f64, f32, f16, bf16, i64, other };

  /// The tensor's name in the file.
  std::string name;
  Type type = Type::other;
  std::vector<Index> shape;
  /// Strides and offset count elements. Empty strides mean a contiguous, row-major tensor.
  std::vector<Index> strides;
  Index offset = 0;
  FileBytes storage;

  /// These throw if the stored type does not suit them, or if the storage is too small.
  std::vector<float> floats() const;
  std::vector<std::int64_t> integers() const;

  /// Splits the first axis into `parts` equal chunks, and returns a view of chunk `number`.
  StoredTensor part(Index number, Index parts) const;
  /// Throws unless the shape equals `wanted`, ignoring axes of size 1.
  void require_shape(const std::vector<Index>& wanted) const;
};

struct TensorFile {
  std::string path;
  std::map<std::string, StoredTensor> tensors;

  bool has(const std::string& name) const { return tensors.contains(name); }
  /// Throws if it is missing.
  const StoredTensor& at(const std::string& name) const;
  /// The size of a matrix along `axis`. Throws if the tensor is not a matrix.
  Index size_of(const std::string& name, std::size_t axis) const;
};

}  // namespace proa::io
