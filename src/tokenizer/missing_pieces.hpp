#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace proa::tokenizer {

/// A word as the old vocabulary splits it, in which each character that it lacks stands alone.
struct SplitWord {
  struct Part {
    std::string text;
    bool is_new = false;
  };

  std::vector<Part> parts;
  std::int64_t count = 0;
};

/// A new piece. A character has no halves.
struct NewPiece {
  std::string text, left, right;
  std::int64_t count = 0;
};

/// Lists the missing characters. Then, as BPE does, it joins the commonest neighbours of which one
/// is new, until it has made `most_joined` pieces or the rest are rare.
std::vector<NewPiece> find_missing_pieces(std::vector<SplitWord> words, std::int64_t most_joined);

}  // namespace proa::tokenizer
