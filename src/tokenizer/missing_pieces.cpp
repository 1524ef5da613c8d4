#include "tokenizer/missing_pieces.hpp"

#include <algorithm>
#include <map>

namespace proa::tokenizer {
namespace {

/// A rarer piece would be seen too seldom to learn its embedding.
constexpr std::int64_t least_count = 10;

/// Commonest first.
std::vector<NewPiece> count_neighbours(const std::vector<SplitWord>& words) {
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> counts;
  for (const auto& [parts, count] : words)
    for (std::size_t i = 1; i < parts.size(); ++i)
      if (parts[i - 1].is_new || parts[i].is_new)
        counts[{parts[i - 1].text, parts[i].text}] += count;
  std::vector<NewPiece> pairs;
  for (const auto& [halves, count] : counts) {
    const std::string left(halves.first), right(halves.second);
    if (count >= least_count) pairs.push_back({left + right, left, right, count});
  }
  std::ranges::stable_sort(pairs, std::greater(), &NewPiece::count);
  return pairs;
}

/// Returns how often the two halves were neighbours.
std::int64_t join_everywhere(const NewPiece& piece, std::vector<SplitWord>& words) {
  std::int64_t joined = 0;
  for (auto& [parts, count] : words) {
    for (auto part = parts.begin(); parts.end() - part > 1; ++part) {
      if (part[0].text != piece.left || part[1].text != piece.right) continue;
      *part = {piece.text, true};
      parts.erase(part + 1);
      joined += count;
    }
  }
  return joined;
}

}  // namespace

std::vector<NewPiece> find_missing_pieces(std::vector<SplitWord> words, std::int64_t most_joined) {
  std::map<std::string, std::int64_t> characters;
  for (const auto& [parts, count] : words)
    for (const SplitWord::Part& part : parts)
      if (part.is_new) characters[part.text] += count;
  std::vector<NewPiece> pieces;
  for (const auto& [text, count] : characters) pieces.push_back({.text = text, .count = count});

  // Counting is the slow part, so each count serves several joins.
  for (std::int64_t joined = 0; joined < most_joined;) {
    std::vector<NewPiece> commonest = count_neighbours(words);
    if (commonest.empty()) break;
    commonest.resize(std::min({std::ssize(commonest), 4 + joined / 8, most_joined - joined}));
    for (NewPiece& piece : commonest) {
      if ((piece.count = join_everywhere(piece, words)) == 0) continue;
      pieces.push_back(piece);
      ++joined;
    }
  }
  return pieces;
}

}  // namespace proa::tokenizer
