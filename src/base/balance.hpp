#pragma once

#include <cstdint>
#include <vector>

namespace proa {

/// An order of the items in which the `parts` even shares have about the same total size.
std::vector<std::int64_t> balanced_order(const std::vector<std::int64_t>& sizes,
                                         std::int64_t parts);

}  // namespace proa
