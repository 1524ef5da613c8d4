#pragma once

#include <filesystem>

#include "convert/pretrained.hpp"

namespace proa::convert {

/// Writes the tokenizer's files, and notes wherever transformers will split or frame text in
/// another way than the run did.
void write_hf_tokenizer(const std::filesystem::path& folder, const PretrainedModel& model);

}  // namespace proa::convert
