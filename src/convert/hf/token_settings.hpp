#pragma once

#include <nlohmann/json.hpp>

#include "tokenizer/tokenizer.hpp"

namespace proa::convert {

/// What a transformers folder says about its special tokens.
struct TokenSettings {
  const std::string& folder;
  /// The folder's config.json.
  const nlohmann::json& config;
  /// The length of tokenizer.json's template for a single text, which counts the text itself as
  /// one. It is 0 if there is no template.
  std::int64_t template_length = 0;
  std::int64_t vocabulary_size = 0;

  /// The id that a field of config.json gives, or `fallback` if the field is absent.
  Token id(const char* field, Token fallback) const;
};

}  // namespace proa::convert
