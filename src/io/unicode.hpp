// Wrappers around ICU's text services, for UTF-8. All of them are thread-safe.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace proa::io {

using Substrings = std::vector<std::string_view>;
using Finder = std::function<Substrings(std::string_view text)>;

/// Makes a finder for the non-empty matches of a regular expression.
Finder match_finder(const std::string& pattern);

/// Makes a sentence splitter, which knows the abbreviations of `language` if ICU has them.
Finder sentence_finder(const std::string& language);

/// Splits text into grapheme clusters, the units that a reader sees as single characters.
Substrings graphemes_of(std::string_view text);

/// `form` is NFC, NFD, NFKC or NFKD.
std::string in_normal_form(std::string_view form, std::string_view text);

/// Decomposes the text, and leaves out its accents and other combining marks.
std::string without_marks(std::string_view text);

/// `language` is a code such as "tr", whose own rules then apply. It may be empty.
std::string in_upper_case(std::string_view text, const std::string& language);
std::string in_title_case(std::string_view text, const std::string& language);

void append_character(int code_point, std::string& text);
/// Replaces invalid UTF-8 with U+FFFD.
std::string as_valid_utf8(const std::string& bytes);
std::string without_invalid_utf8(std::string_view bytes);

}  // namespace proa::io
