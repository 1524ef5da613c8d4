// The tokenizers that a deck names, with the tokens that its task adds to them.
#pragma once

#include <functional>

#include "deck/config.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::deck {

/// Gives the content of a .nemo archive's member.
using ArchiveReader = std::function<std::string(const std::string& member)>;

/// Returns the source tokenizer's settings, followed by the target's unless the two are shared.
std::vector<TokenizerConfig> sides_of(const Config& config);

/// Whether the run trains this tokenizer on its own text, because the deck names no file for it.
bool is_trained(const TokenizerConfig& settings, const Config& config);
/// The key that names the main file.
std::string file_key(const TokenizerConfig& settings);

/// Loads the tokenizer that `settings` name. Throws if they name no file.
tokenizer::Tokenizer read_named(const TokenizerConfig& settings, const ArchiveReader& archive = {});
tokenizer::Tokenizers with_task_tokens(const std::vector<tokenizer::Tokenizer>& sides,
                                       const Config& config);
tokenizer::Tokenizers named_tokenizers(const Config& config, const ArchiveReader& archive = {});

}  // namespace proa::deck
