#pragma once

#include <filesystem>

#include "convert/pretrained.hpp"

namespace proa::convert::ctranslate2 {

/// Whether the tokenizer is exported as its own file. That gives bare pieces, so the model adds
/// the special tokens. Any other is written for transformers, whose tokenizers add them.
bool gives_bare_pieces(const tokenizer::Tokenizer& tokenizer);

/// Writes the vocabularies, the tokenizers and config.json, which names the special tokens.
void write_text_files(const std::filesystem::path& folder, const PretrainedModel& model);

}  // namespace proa::convert::ctranslate2
