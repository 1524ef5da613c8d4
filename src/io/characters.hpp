#pragma once

#include <unicode/utf8.h>

#include <cstdint>
#include <string_view>

namespace proa::io {

/// Calls `visit(bytes, code_point)` for each character of a text under 2 GiB. The code point is
/// negative where the bytes are not UTF-8.
template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto length = static_cast<std::int32_t>(text.size());
  for (std::int32_t next = 0; next < length;) {
    const std::int32_t start = next;
    UChar32 code_point = 0;
    U8_NEXT(bytes, next, length, code_point);
    visit(text.substr(start, next - start), code_point);
  }
}

}  // namespace proa::io
