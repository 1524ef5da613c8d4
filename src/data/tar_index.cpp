#include "data/tar_index.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <memory>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa {

std::vector<TarMember> list_tar(const std::string& path) {
  constexpr std::size_t block_bytes = 4096;
  require_readable(path);
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  int status = archive_read_open_filename(tar.get(), path.c_str(), block_bytes);
  std::error_code not_regular;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, not_regular));
  std::vector<TarMember> members;
  // A warning is about a name's encoding.
  const auto is_good = [&] { return status == ARCHIVE_OK || status == ARCHIVE_WARN; };
  for (archive_entry* entry = nullptr; is_good();) {
    status = archive_read_next_header(tar.get(), &entry);
    if (!is_good() || archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* name = archive_entry_pathname(entry);
    const Range bytes{archive_filter_bytes(tar.get(), 0), archive_entry_size(entry)};
    if (bytes.count < 0 || bytes.count > size - bytes.first)
      throw InputError("{} is cut short", path);
    members.push_back({name ? name : "", bytes});
  }
  const char* reason = archive_error_string(tar.get());
  if (status != ARCHIVE_EOF)
    throw InputError("{} is not a whole, uncompressed tar: {}", path,
                     reason ? reason : "a header is damaged");
  return members;
}

}  // namespace proa
