#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::checkpoint {

/// What a dataset holds: fp32, bytes, or records of an int64 `step` and a float64 `value`.
enum class Stored { floats, bytes, points };

constexpr Index bytes_of(Stored type) {
  return type == Stored::bytes ? 1 : (type == Stored::floats ? 4 : 16);
}

struct DatasetInfo {
  std::string name;
  Stored type = Stored::floats;
  /// A dataset has one or two dimensions.
  std::vector<Index> shape;

  Index rows() const { return shape.size() == 2 ? shape.front() : 1; }
  Index columns() const { return shape.back(); }
  Index size() const { return rows() * columns(); }
};

/// A rectangular part of a dataset. A one-dimensional dataset counts as a single row.
struct Slab {
  Range rows, columns;

  Index size() const { return rows.count * columns.count; }
};

/// The small part of HDF5 that we use. Unreadable content throws DamagedFile, and a disk error
/// throws Failure. HDF5 is not thread-safe, so only one thread at a time may use this class.
class Hdf5File {
 public:
  enum class Mode { read, create };

  /// To create `path`, the caller must hold its `PartialFile`, which is what gets written.
  explicit Hdf5File(std::string path, Mode mode = Mode::read);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  const std::string& path() const { return path_; }

  /// Returns the offset in the file at which the dataset's values lie, row after row. Datasets that
  /// are created in turn mostly follow each other without a gap.
  Index create(const DatasetInfo& dataset);
  void write(const DatasetInfo& dataset, const Slab& slab, const void* data);
  /// `object` is a dataset's name, or "/" for the root.
  void set_attribute(const std::string& object, const char* name, std::int64_t value);
  void set_attribute(const std::string& object, const char* name, std::uint64_t value);
  void set_attribute(const std::string& object, const char* name, const std::string& value);
  /// Finishes writing.
  void close();

  /// Every dataset, in order of name.
  std::vector<DatasetInfo> list() const;
  void read(const DatasetInfo& dataset, const Slab& slab, void* data) const;
  bool has_attribute(const std::string& object, const char* name) const;
  std::int64_t signed_attribute(const std::string& object, const char* name) const;
  std::uint64_t unsigned_attribute(const std::string& object, const char* name) const;
  std::string text_attribute(const std::string& object, const char* name) const;

 private:
  class Handle;
  using Id = std::int64_t;

  Id checked(Id result, const std::string& what) const;
  DatasetInfo describe(const std::string& name) const;
  Handle type_of(Stored type) const;
  Handle select(const Handle& dataset, const DatasetInfo& info, const Slab& slab) const;
  void write_attribute(const std::string& object, const char* name, Id type, const void* value);
  Handle open_attribute(const std::string& object, const char* name) const;

  std::string path_;
  bool writes_;
  Id file_ = -1;
  Index unflushed_ = 0;
};

}  // namespace proa::checkpoint
