// Tensors as other programs store them: left in their mapped files, and read one at a time.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::io {

/// Part of a file, which stays mapped while any such part is held.
struct FileBytes {
  /// For errors.
  std::string name;
  std::string_view bytes;
  std::shared_ptr<const MappedFile> mapping;

  static FileBytes of(const std::string& path);
  FileBytes member(const std::string& member_name, Range range) const;
};

struct StoredTensor {
  enum class Type { f64, f32, f16, bf16, i64, other };

  /// The file's own name for it.
  std::string name;
  Type type = Type::other;
  std::vector<Index> shape;
  /// In elements. No strides mean rows that follow one another.
  std::vector<Index> strides;
  Index offset = 0;
  FileBytes storage;

  /// These throw if the type is not theirs, or the storage is too small.
  std::vector<float> floats() const;
  std::vector<std::int64_t> integers() const;

  /// One of `parts` equal runs of rows.
  StoredTensor part(Index number, Index parts) const;
  /// Throws unless this is its shape, sizes of 1 aside.
  void require_shape(const std::vector<Index>& wanted) const;
};

struct TensorFile {
  std::string path;
  std::map<std::string, StoredTensor> tensors;

  bool has(const std::string& name) const { return tensors.contains(name); }
  /// Throws if it is missing.
  const StoredTensor& at(const std::string& name) const;
  /// A size of a matrix. Throws if the tensor is no matrix.
  Index size_of(const std::string& name, std::size_t axis) const;
};

}  // namespace proa::io
