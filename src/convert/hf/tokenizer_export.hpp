#pragma once

#include <filesystem>

#include "convert/pretrained.hpp"

namespace proa::convert {

/// Writes the tokenizer's files, and notes wherever transformers will split or frame text in
/// another way than the run did. Unused tokens are added until there are `least_tokens`.
void write_hf_tokenizer(const std::filesystem::path& folder, const PretrainedModel& model,
                        Index least_tokens = 0);

}  // namespace proa::convert
