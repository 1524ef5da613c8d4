#pragma once

#include <unordered_map>

#include "tokenizer/pieces.hpp"

namespace proa::tokenizer {

/// The merges of a byte-pair encoding, in order of rank.
class MergeRules {
 public:
  void add(Token left, Token right, Token result);
  /// Appends `symbols` to `tokens` after merging them. The merge of lowest rank applies first, and
  /// among equals the leftmost.
  void append_merged(Tokens symbols, Tokens& tokens) const;

 private:
  struct Merge {
    std::size_t rank;
    Token result;
  };

  std::unordered_map<std::uint64_t, Merge> merges_;
};

}  // namespace proa::tokenizer
