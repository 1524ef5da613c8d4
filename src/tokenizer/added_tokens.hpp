#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/sample.hpp"

namespace proa::tokenizer {

/// Tokens that stand for exactly their text, and are cut out of it before the rest is tokenized.
class AddedTokens {
 public:
  /// `token` is an entry of a tokenizer.json's `added_tokens`, and `content` the text to look for.
  void add(const nlohmann::json& token, const std::string& content);

  /// Appends the tokens of `text`. `encode_rest` does so for the stretches between the added ones.
  void encode(std::string_view text, const std::function<void(std::string_view)>& encode_rest,
              Tokens& tokens) const;

 private:
  struct Entry {
    std::string content;
    Token id;
    bool strips_left, strips_right;
  };

  /// Longest first.
  std::vector<Entry> entries_;
  std::string first_bytes_;
};

}  // namespace proa::tokenizer
