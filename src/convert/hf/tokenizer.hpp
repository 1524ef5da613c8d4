// The tokenizer of a transformers folder, read and written.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "deck/config.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::convert {

/// A JSON object. Throws an InputError for anything else.
nlohmann::json read_json(const std::string& path);

/// `settings` is the folder's config.json. `offered` serves if the folder has no tokenizer.
tokenizer::Tokenizer read_hf_tokenizer(const std::string& folder, const nlohmann::json& settings,
                                       const deck::TokenizerConfig& offered);

/// As tokenizer.json and its settings, so that it marks a source as the model expects.
void write_hf_tokenizer(const std::string& folder, const tokenizer::Tokenizer& tokenizer,
                        const deck::Config& config);

}  // namespace proa::convert
