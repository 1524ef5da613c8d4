#pragma once

#include <string>
#include <string_view>

namespace proa::io {

std::string to_base64(std::string_view bytes);
/// Stops at the padding, or at any other character that is no digit of base64.
std::string from_base64(std::string_view text);

}  // namespace proa::io
