#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tokenizer/pieces.hpp"

namespace proa::tokenizer {

/// Describes a tokenizer as an equivalent tokenizer.json. YouTokenToMe models are not supported.
nlohmann::json describe_tokenizer(const TokenizerFiles& files);

/// Makes an entry for the `added_tokens` list of a tokenizer.json.
nlohmann::json special_token(const std::string& content, std::int64_t id);

}  // namespace proa::tokenizer
