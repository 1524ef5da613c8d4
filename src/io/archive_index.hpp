// A regular file inside an uncompressed tar or zip, and the range of bytes that it occupies.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/share.hpp"

namespace proa::io {

struct ArchiveMember {
  std::string name;
  Range bytes;
};

std::vector<ArchiveMember> list_tar(const std::string& path);
/// These list an archive that is in memory. `name` identifies it in error messages.
std::vector<ArchiveMember> list_tar(std::string_view bytes, const std::string& name);
std::vector<ArchiveMember> list_zip(std::string_view bytes, const std::string& name);

}  // namespace proa::io
