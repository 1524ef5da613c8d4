// The tokenizer of a transformers folder, read and written.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "deck/config.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::convert {

class HfFamily;

/// Reads a file that holds a JSON object. Throws an InputError for anything else.
nlohmann::json read_json(const std::string& path);

/// `settings` is the folder's config.json. `offered` is used if the folder has no tokenizer.
tokenizer::Tokenizer read_hf_tokenizer(const std::string& folder, const nlohmann::json& settings,
                                       const HfFamily& family,
                                       const deck::TokenizerConfig& offered);

/// Writes tokenizer.json and tokenizer_config.json, set up to add the special tokens that the model
/// expects around a source.
void write_hf_tokenizer(const std::string& folder, const tokenizer::Tokenizer& tokenizer,
                        const deck::Config& config);

}  // namespace proa::convert
