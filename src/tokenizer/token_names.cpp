#include "tokenizer/token_names.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/unicode.hpp"
#include "tokenizer/tokenizer_json.hpp"

namespace proa::tokenizer {

std::vector<std::string> names_of_tokens(const Tokenizer& tokenizer) {
  const Pieces& pieces = tokenizer.pieces();
  std::vector<std::string> names;
  for (Token token = 0; token < pieces.size(); ++token) {
    const std::string piece = pieces.piece(token);
    names.push_back(piece.empty() ? fmt::format("<unused_{}>", token) : piece);
  }
  // ByT5's tokenizer names a byte by the character that has its number.
  const TokenizerFiles& files = tokenizer.files();
  if (files.kind == TokenizerFiles::described &&
      is_byte_vocabulary(nlohmann::json::parse(files.model))) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string& name = names.at(pieces.find(fmt::format("<0x{:02X}>", byte)));
      name.clear();
      io::append_character(byte, name);
    }
  }
  names.insert(names.end(), tokenizer.special().added.begin(), tokenizer.special().added.end());
  return names;
}

}  // namespace proa::tokenizer
