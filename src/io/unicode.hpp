// What we use of ICU's text services, on UTF-8. All of it is safe on many threads at once.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace proa::io {

using Stretches = std::vector<std::string_view>;
using Finder = std::function<Stretches(std::string_view text)>;

/// Finds the matches of a regular expression that are not empty.
Finder match_finder(const std::string& pattern);

/// Cuts text into sentences, knowing the abbreviations of `language` if ICU has them.
Finder sentence_finder(const std::string& language);

/// What a reader takes for single characters.
Stretches graphemes_of(std::string_view text);

/// `form` is NFC, NFD, NFKC or NFKD.
std::string in_normal_form(std::string_view form, const std::string& text);

void append_character(int code_point, std::string& text);
/// Replaces what is not UTF-8 by U+FFFD.
std::string as_valid_utf8(const std::string& bytes);

}  // namespace proa::io
