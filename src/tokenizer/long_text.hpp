#pragma once

#include "tokenizer/pieces.hpp"

namespace proa::tokenizer {

/// Encodes a text of over 1 MiB a part at a time. Encoding it whole would take a hundred bytes of
/// memory for each byte. The parts meet where no token spans them, so the tokens are the same.
Tokens encode_in_parts(const Pieces& pieces, std::string_view text);

}  // namespace proa::tokenizer
