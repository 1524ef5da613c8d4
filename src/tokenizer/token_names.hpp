#pragma once

#include "tokenizer/tokenizer.hpp"

namespace proa::tokenizer {

/// The name of each id, as the tokenizer's own library gives it.
std::vector<std::string> names_of_tokens(const Tokenizer& tokenizer);

}  // namespace proa::tokenizer
