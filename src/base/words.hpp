// String helpers for messages and parsers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace proa {

std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// Like `join`, but after `shown` parts it says only how many more there are.
std::string join_first(std::vector<std::string> parts, std::int64_t shown,
                       std::string_view separator = ", ");
std::string replaced(std::string text, std::string_view from, std::string_view to);
std::string_view trimmed(std::string_view text);
/// Changes ASCII letters only.
std::string lower_case(std::string_view text);
/// Parses all of `text` as a finite decimal number, or returns nullopt.
std::optional<double> to_number(std::string_view text);

/// "1,234,567"
std::string with_commas(std::int64_t number);
/// "1 rank", "2,048 ranks"
std::string counted(std::int64_t number, std::string_view noun);
/// "1.5 GiB"
std::string readable_bytes(std::int64_t bytes);
/// "42 s", "3 min 05 s", "2 h 10 min"
std::string readable_seconds(double seconds);

/// The number of insertions, deletions and substitutions that turn one word into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);
/// The first of the candidates with the least edit distance.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace proa
