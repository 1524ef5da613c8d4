#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/partial_file.hpp"
#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"
#include "parallel/communicator.hpp"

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
/// throws Failure.
class Hdf5File {
 public:
  /// Opens a file to read. This is not collective, so a rank that finds damage cannot hang the
  /// others.
  explicit Hdf5File(std::string path);
  /// Creates `path`, under a temporary name until `commit`. Every call but `write` is collective
  /// over `writers` and needs the same arguments on each. `least_bytes` of disk are reserved at
  /// once.
  Hdf5File(std::string path, const parallel::Communicator& writers, Index least_bytes = 0);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  const std::string& path() const { return path_; }

  void create(const DatasetInfo& dataset);
  void write(const DatasetInfo& dataset, const Slab& slab, const void* data);
  /// `object` is a dataset's name, or "/" for the root.
  void set_attribute(const std::string& object, const char* name, std::int64_t value);
  void set_attribute(const std::string& object, const char* name, std::uint64_t value);
  void set_attribute(const std::string& object, const char* name, const std::string& value);
  /// Finishes writing. Without `commit`, the file is then removed.
  void close();
  /// Closes the file, and gives it its name.
  void commit();

  /// Every dataset, in order of name.
  std::vector<DatasetInfo> list() const;
  void read(const DatasetInfo& dataset, const Slab& slab, void* data) const;
  bool has_attribute(const std::string& object, const char* name) const;
  std::int64_t signed_attribute(const std::string& object, const char* name) const;
  std::uint64_t unsigned_attribute(const std::string& object, const char* name) const;
  std::string text_attribute(const std::string& object, const char* name) const;

 private:
  class Handle;
  class MpiPath;
  using Id = std::int64_t;

  Id checked(Id result, const std::string& what) const;
  DatasetInfo describe(const std::string& name) const;
  Handle type_of(Stored type) const;
  Handle select(const Handle& dataset, const DatasetInfo& info, const Slab& slab) const;
  void write_attribute(const std::string& object, const char* name, Id type, const void* value);
  Handle open_attribute(const std::string& object, const char* name) const;

  std::string path_;
  std::optional<parallel::Communicator> writers_;
  /// Only the first of the writers has this.
  std::optional<PartialFile> partial_;
  /// Present if several ranks write.
  std::unique_ptr<MpiPath> mpi_path_;
  Id file_ = -1;
  Index unflushed_ = 0;
};

}  // namespace proa::checkpoint
