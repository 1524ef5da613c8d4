#include <sentencepiece_processor.h>

#include "base/errors.hpp"
#include "io/unicode.hpp"
#include "tokenizer/nfc_rules.hpp"
#include "tokenizer/pieces.hpp"

namespace proa::tokenizer {
namespace {

class SentencePieces : public Pieces {
 public:
  SentencePieces(const std::string& model, const std::string& origin) {
    if (!processor_.LoadFromSerializedProto(model).ok())
      throw InputError("{} is a damaged SentencePiece model", origin);
    has_nfc_rules_ = has_nfc_rules(model);
  }

  std::int64_t size() const override { return processor_.GetPieceSize(); }

  Token find(const std::string& piece) const override {
    const int id = processor_.PieceToId(piece);
    return processor_.IdToPiece(id) == piece ? id : -1;
  }

  std::string piece(Token token) const override { return processor_.IdToPiece(token); }

  bool continues_word(Token token) const override {
    return !processor_.IsControl(token) && !processor_.IdToPiece(token).starts_with("▁");
  }

  Roles roles() const override {
    return {.pad = processor_.pad_id(),
            .bos = processor_.bos_id(),
            .eos = processor_.eos_id(),
            .unknown = processor_.unk_id()};
  }

  bool keeps_text() const override { return has_nfc_rules_; }

  Tokens encode(std::string_view text) const override {
    // ICU also sorts the rare piles of accents for which the model has no rule, as an export does.
    if (has_nfc_rules_) return processor_.EncodeAsIds(io::in_normal_form("NFC", text));
    return processor_.EncodeAsIds(text);
  }

  std::string decode(std::span<const Token> tokens) const override {
    return processor_.DecodeIds({tokens.begin(), tokens.end()});
  }

 private:
  sentencepiece::SentencePieceProcessor processor_;
  bool has_nfc_rules_ = false;
};

}  // namespace

std::unique_ptr<Pieces> make_sentencepiece(const std::string& model, const std::string& origin) {
  return std::make_unique<SentencePieces>(model, origin);
}

}  // namespace proa::tokenizer
