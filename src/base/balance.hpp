#pragma once

#include <cstdint>
#include <vector>

namespace proa {

/// Returns the items' indices in an order such that, when `even_share` divides them into `parts`,
/// each part has about the same total size.
std::vector<std::int64_t> balanced_order(const std::vector<std::int64_t>& sizes,
                                         std::int64_t parts);

}  // namespace proa
