#include "checkpoint/hdf5_file.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <utility>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/partial_file.hpp"
#include "kernels/runtime/phase.hpp"

namespace proa::checkpoint {
namespace {

void prepare_library() {
  // Locks fail on many parallel file systems, and no file is ever read while it is written.
  // HDF5's lock would also collide with that of our own `PartialFile`.
  static std::once_flag is_set;
  std::call_once(is_set, [] { setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1); });
  // HDF5's exit handler could hang or crash while closing files that a failure left open.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  errno = 0;
}

htri_t has_hdf5_signature(const std::string& path) {
#if H5_VERSION_GE(1, 12, 0)
  return H5Fis_accessible(path.c_str(), H5P_DEFAULT);
#else
  return H5Fis_hdf5(path.c_str());
#endif
}

std::string library_reason() {
  std::string reason;
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &reason);
  return reason.substr(0, reason.find('\n'));
}

}  // namespace

class Hdf5File::Handle {
 public:
  explicit Handle(Id id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  Id id_;
};

Hdf5File::Id Hdf5File::checked(Id result, const std::string& what) const {
  const int error = errno;
  if (result >= 0) return result;
  constexpr std::array system_faults{ENOSPC,   EDQUOT,    EFBIG,  EIO,    ESTALE, ETIMEDOUT,
                                     ENOTCONN, ESHUTDOWN, EACCES, EMFILE, ENFILE, ENOMEM};
  const bool system_failed = std::ranges::count(system_faults, error) > 0;
  if (!writes_ && !system_failed)
    throw DamagedFile("{} is damaged: cannot read {} ({})", path_, what, library_reason());
  throw Failure("cannot {} {} in {}: {}", writes_ ? "write" : "read", what, path_,
                system_failed ? std::strerror(error) : library_reason());
}

Hdf5File::Hdf5File(std::string path, Mode mode)
    : path_(std::move(path)), writes_(mode != Mode::read) {
  constexpr const char* header = "its header";
  if (mode == Mode::read) {
    require_readable(path_);
    prepare_library();
    if (checked(has_hdf5_signature(path_), header) == 0)
      throw DamagedFile("{} is damaged, or is not an HDF5 file", path_);
    file_ = checked(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), header);
    return;
  }
  prepare_library();
  const Handle access(checked(H5Pcreate(H5P_FILE_ACCESS), header));
  // The 1.10 format checksums its own metadata.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110), header);
  // These keep the metadata together, and the datasets side by side at offsets of whole floats.
  checked(H5Pset_meta_block_size(access, 64 << 10), header);
  checked(H5Pset_small_data_block_size(access, 0), header);
  checked(H5Pset_alignment(access, 1, sizeof(float)), header);
  file_ =
      checked(H5Fcreate(partial_name(path_).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), header);
}

Hdf5File::~Hdf5File() {
  if (file_ >= 0) H5Fclose(file_);
}

void Hdf5File::close() {
  errno = 0;
  checked(H5Fclose(std::exchange(file_, -1)), "its end");
}

Hdf5File::Handle Hdf5File::type_of(Stored type) const {
  if (type != Stored::points)
    return Handle(
        checked(H5Tcopy(type == Stored::bytes ? H5T_STD_U8LE : H5T_IEEE_F32LE), "a type"));
  Handle record(checked(H5Tcreate(H5T_COMPOUND, bytes_of(type)), "a type"));
  checked(H5Tinsert(record, "step", 0, H5T_STD_I64LE), "a type");
  checked(H5Tinsert(record, "value", sizeof(std::int64_t), H5T_IEEE_F64LE), "a type");
  return record;
}

Index Hdf5File::create(const DatasetInfo& dataset) {
  const auto ok = [&](Id result) { return checked(result, dataset.name); };
  const std::vector<hsize_t> shape(dataset.shape.begin(), dataset.shape.end());
  const Handle space(ok(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr)));
  const Handle link(ok(H5Pcreate(H5P_LINK_CREATE))), layout(ok(H5Pcreate(H5P_DATASET_CREATE)));
  ok(H5Pset_create_intermediate_group(link, 1));
  ok(H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER));
  ok(H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY));
  ok(H5Pset_obj_track_times(layout, false));
  const Handle created(ok(H5Dcreate2(file_, dataset.name.c_str(), type_of(dataset.type), space,
                                     link, layout, H5P_DEFAULT)));
  return dataset.size() > 0 ? ok(static_cast<Id>(H5Dget_offset(created))) : 0;
}

Hdf5File::Handle Hdf5File::select(const Handle& dataset, const DatasetInfo& info,
                                  const Slab& slab) const {
  Handle space(checked(H5Dget_space(dataset), info.name));
  const auto size = [](Index value) { return static_cast<hsize_t>(value); };
  const std::array start{size(slab.rows.first), size(slab.columns.first)};
  const std::array count{size(slab.rows.count), size(slab.columns.count)};
  const std::size_t axis = 2 - info.shape.size();
  checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start.at(axis), nullptr, &count.at(axis),
                              nullptr),
          info.name);
  return space;
}

void Hdf5File::write(const DatasetInfo& dataset, const Slab& slab, const void* data) {
  if (slab.size() == 0) return;
  errno = 0;
  const hsize_t count = slab.size();
  const Handle id(checked(H5Dopen2(file_, dataset.name.c_str(), H5P_DEFAULT), dataset.name));
  const Handle memory(checked(H5Screate_simple(1, &count, nullptr), dataset.name));
  checked(H5Dwrite(id, type_of(dataset.type), memory, select(id, dataset, slab), H5P_DEFAULT, data),
          dataset.name);
  constexpr Index bytes_a_flush = Index{32} << 20;
  if ((unflushed_ += slab.size() * bytes_of(dataset.type)) < bytes_a_flush) return;
  start_flushing(partial_name(path_));
  unflushed_ = 0;
}

void Hdf5File::read(const DatasetInfo& dataset, const Slab& slab, void* data) const {
  if (slab.size() == 0) return;
  const Phase phase("reading");
  errno = 0;
  const hsize_t count = slab.size();
  const Handle id(checked(H5Dopen2(file_, dataset.name.c_str(), H5P_DEFAULT), dataset.name));
  const Handle memory(checked(H5Screate_simple(1, &count, nullptr), dataset.name));
  checked(H5Dread(id, type_of(dataset.type), memory, select(id, dataset, slab), H5P_DEFAULT, data),
          dataset.name);
}

DatasetInfo Hdf5File::describe(const std::string& name) const {
  const Handle id(checked(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), name));
  const Handle space(checked(H5Dget_space(id), name)), type(checked(H5Dget_type(id), name));
  const int axes = H5Sget_simple_extent_ndims(space);
  std::array<hsize_t, 2> shape{1, 1};
  if (axes == 1 || axes == 2)
    checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr), name);
  const bool fits = static_cast<double>(shape[0]) * static_cast<double>(shape[1]) <=
                    static_cast<double>(std::filesystem::file_size(path_));
  for (const Stored stored : {Stored::floats, Stored::bytes, Stored::points})
    if ((axes == 1 || axes == 2) && fits && H5Tequal(type, type_of(stored)) > 0)
      return {name, stored, {shape.begin(), shape.begin() + axes}};
  throw DamagedFile("{}: {} has a type or shape that proa does not write", path_, name);
}

std::vector<DatasetInfo> Hdf5File::list() const {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* found) -> herr_t {
    static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  checked(H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect, &names), "its contents");
  std::vector<DatasetInfo> datasets;
  for (const std::string& name : names) {
    const Handle object(checked(H5Oopen(file_, name.c_str(), H5P_DEFAULT), name));
    if (H5Iget_type(object) == H5I_DATASET) datasets.push_back(describe(name));
  }
  return datasets;
}

void Hdf5File::write_attribute(const std::string& object, const char* name, Id type,
                               const void* value) {
  const Handle owner(checked(H5Oopen(file_, object.c_str(), H5P_DEFAULT), object));
  const Handle space(checked(H5Screate(H5S_SCALAR), name));
  const Handle attribute(
      checked(H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT), name));
  checked(H5Awrite(attribute, type, value), name);
}

void Hdf5File::set_attribute(const std::string& object, const char* name, std::int64_t value) {
  write_attribute(object, name, H5T_STD_I64LE, &value);
}

void Hdf5File::set_attribute(const std::string& object, const char* name, std::uint64_t value) {
  write_attribute(object, name, H5T_STD_U64LE, &value);
}

// The format says that strings have a fixed length.
void Hdf5File::set_attribute(const std::string& object, const char* name,
                             const std::string& value) {
  const Handle type(checked(H5Tcopy(H5T_C_S1), name));
  checked(H5Tset_size(type, value.size() + 1), name);
  write_attribute(object, name, type, value.c_str());
}

bool Hdf5File::has_attribute(const std::string& object, const char* name) const {
  return checked(H5Aexists_by_name(file_, object.c_str(), name, H5P_DEFAULT), object) > 0;
}

Hdf5File::Handle Hdf5File::open_attribute(const std::string& object, const char* name) const {
  const std::string what = fmt::format("the {} of {}", name, object);
  Handle attribute(
      checked(H5Aopen_by_name(file_, object.c_str(), name, H5P_DEFAULT, H5P_DEFAULT), what));
  const Handle space(checked(H5Aget_space(attribute), what));
  if (H5Sget_simple_extent_npoints(space) != 1)
    throw DamagedFile("{}: {} is not a single value", path_, what);
  return attribute;
}

std::int64_t Hdf5File::signed_attribute(const std::string& object, const char* name) const {
  std::int64_t value = 0;
  checked(H5Aread(open_attribute(object, name), H5T_STD_I64LE, &value), name);
  return value;
}

std::uint64_t Hdf5File::unsigned_attribute(const std::string& object, const char* name) const {
  std::uint64_t value = 0;
  checked(H5Aread(open_attribute(object, name), H5T_STD_U64LE, &value), name);
  return value;
}

std::string Hdf5File::text_attribute(const std::string& object, const char* name) const {
  const Handle attribute = open_attribute(object, name);
  const Handle type(checked(H5Aget_type(attribute), name));
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0) return {};
  std::string text(H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, text.data()), name);
  return text.substr(0, text.find('\0'));
}

}  // namespace proa::checkpoint
