// Where the regular files of an uncompressed tar or zip lie in it.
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
/// Of archives in memory, which `name` stands for in errors.
std::vector<ArchiveMember> list_tar(std::string_view bytes, const std::string& name);
std::vector<ArchiveMember> list_zip(std::string_view bytes, const std::string& name);

}  // namespace proa::io
