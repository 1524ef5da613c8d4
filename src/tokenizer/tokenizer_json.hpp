#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tokenizer/tokenizer.hpp"

namespace proa::tokenizer {

/// Describes a tokenizer as an equivalent tokenizer.json. YouTokenToMe models are not supported.
nlohmann::json describe_tokenizer(const TokenizerFiles& files);

/// Makes an entry for the `added_tokens` list of a tokenizer.json.
nlohmann::json special_token(const std::string& content, std::int64_t id);

/// Like `describe_tokenizer`, with the tokens that proa has added.
nlohmann::json describe_whole(const Tokenizer& tokenizer);

/// ByT5's vocabulary: pad, eos, unk and the 256 bytes.
nlohmann::json describe_byte_vocabulary();
bool is_byte_vocabulary(const nlohmann::json& description);

/// The text of each id, in a tokenizer.json or in the table of a mapped tokenizer.
std::vector<std::string> token_names(const nlohmann::json& description);

}  // namespace proa::tokenizer
