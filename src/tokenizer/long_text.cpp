#include "tokenizer/long_text.hpp"

#include <algorithm>

namespace proa::tokenizer {
namespace {

constexpr std::size_t longest_whole_text = std::size_t{1} << 20U;
constexpr std::size_t part_bytes = std::size_t{1} << 14U;
/// Tokenizers treat the start of a text specially. So each part is encoded after this much of the
/// text before it, whose tokens are then dropped.
constexpr std::size_t context_bytes = 256;

std::size_t start_of_character(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U)
    --at;
  return at;
}

/// A place at which the text is divided, with the context before it.
struct Seam {
  std::size_t context_start = 0;
  std::size_t position = 0;
  std::size_t context_tokens = 0;
};

/// Finds a seam shortly before `limit`, preferring the end of a word. It is good if the text after
/// it does not change the tokens of its context.
Seam find_seam(const Pieces& pieces, std::string_view text, std::size_t limit) {
  constexpr int most_tries = 64;
  constexpr std::size_t longest_word = 4096;
  std::size_t position = start_of_character(text, limit);
  const std::string_view recent = text.substr(position - longest_word, longest_word);
  if (const std::size_t word_end = recent.find_last_not_of(' ', recent.rfind(' '));
      word_end != std::string_view::npos)
    position -= longest_word - word_end - 1;

  Seam seam;
  for (int tries = 0; tries < most_tries; ++tries) {
    const std::size_t start = start_of_character(text, position - context_bytes);
    const std::size_t end = start_of_character(text, position + context_bytes);
    const Tokens before = pieces.encode(text.substr(start, position - start));
    const Tokens across = pieces.encode(text.substr(start, end - start));
    seam = {.context_start = start, .position = position, .context_tokens = before.size()};
    if (std::ranges::mismatch(before, across).in1 == before.end()) break;
    position = start_of_character(text, position - 1);
  }
  return seam;
}

}  // namespace

Tokens encode_in_parts(const Pieces& pieces, std::string_view text) {
  if (text.size() <= longest_whole_text) return pieces.encode(text);
  Tokens tokens;
  for (Seam from; from.position < text.size();) {
    const bool is_last = from.position + part_bytes + context_bytes >= text.size();
    const Seam to = is_last ? Seam{.position = text.size()}
                            : find_seam(pieces, text, from.position + part_bytes);
    const Tokens part =
        pieces.encode(text.substr(from.context_start, to.position - from.context_start));
    const auto repeated = static_cast<std::ptrdiff_t>(std::min(from.context_tokens, part.size()));
    tokens.insert(tokens.end(), part.begin() + repeated, part.end());
    from = to;
  }
  return tokens;
}

}  // namespace proa::tokenizer
