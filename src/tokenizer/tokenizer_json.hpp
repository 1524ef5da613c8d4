#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tokenizer/pieces.hpp"

namespace proa::tokenizer {

constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Any tokenizer but YouTokenToMe's, as the tokenizer.json that cuts text in the same way.
nlohmann::json describe_tokenizer(const TokenizerFiles& files);

/// An entry of its added_tokens.
nlohmann::json special_token(const std::string& content, std::int64_t id);

}  // namespace proa::tokenizer
