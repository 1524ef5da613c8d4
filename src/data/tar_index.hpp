#pragma once

#include <string>
#include <vector>

#include "base/share.hpp"

namespace proa {

struct TarMember {
  std::string name;
  Range bytes;
};

/// Where the regular files of an uncompressed tar lie in it.
std::vector<TarMember> list_tar(const std::string& path);

}  // namespace proa
