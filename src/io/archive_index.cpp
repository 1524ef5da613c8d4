#include "io/archive_index.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <memory>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::io {
namespace {

class Listing {
 public:
  explicit Listing(int (*support_format)(archive*)) { support_format(reader()); }

  archive* reader() const { return reader_.get(); }

  /// `status` is the result of opening the archive.
  std::vector<ArchiveMember> members(int status, Index size, const std::string& name,
                                     std::string_view kind) const {
    std::vector<ArchiveMember> found;
    // libarchive's warnings concern only the encoding of a name, so they count as success.
    const auto is_good = [&] { return status == ARCHIVE_OK || status == ARCHIVE_WARN; };
    for (archive_entry* entry = nullptr; is_good();) {
      status = archive_read_next_header(reader(), &entry);
      if (!is_good() || archive_entry_filetype(entry) != AE_IFREG) continue;
      if (kind == "zip" &&
          !std::string_view(archive_format_name(reader())).ends_with("(uncompressed)"))
        throw InputError(
            "{} has compressed members, and torch.save writes none; load and save it again", name);
      const char* path = archive_entry_pathname(entry);
      const Range bytes{archive_filter_bytes(reader(), 0), archive_entry_size(entry)};
      if (bytes.count < 0 || bytes.count > size - bytes.first)
        throw InputError("{} is cut short", name);
      found.push_back({path ? path : "", bytes});
    }
    const char* reason = archive_error_string(reader());
    if (status != ARCHIVE_EOF)
      throw InputError("{} is not a whole, uncompressed {}: {}", name, kind,
                       reason ? reason : "a header is damaged");
    return found;
  }

  std::vector<ArchiveMember> members(std::string_view bytes, const std::string& name,
                                     std::string_view kind) const {
    return members(archive_read_open_memory(reader(), bytes.data(), bytes.size()),
                   std::ssize(bytes), name, kind);
  }

 private:
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

std::vector<ArchiveMember> list_tar(const std::string& path) {
  constexpr std::size_t block_bytes = 4096;
  require_readable(path);
  std::error_code not_regular;
  const auto size = static_cast<Index>(std::filesystem::file_size(path, not_regular));
  const Listing tar(archive_read_support_format_tar);
  return tar.members(archive_read_open_filename(tar.reader(), path.c_str(), block_bytes), size,
                     path, "tar");
}

std::vector<ArchiveMember> list_tar(std::string_view bytes, const std::string& name) {
  return Listing(archive_read_support_format_tar).members(bytes, name, "tar");
}

std::vector<ArchiveMember> list_zip(std::string_view bytes, const std::string& name) {
  return Listing(archive_read_support_format_zip_seekable).members(bytes, name, "zip");
}

}  // namespace proa::io
