#include "text/tokenizer.hpp"

#include <sentencepiece_processor.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"

namespace proa {
namespace {

constexpr std::string_view sentinel_start = "<extra_id_";

std::string sentinel_name(std::int64_t number) {
  return fmt::format("{}{}>", sentinel_start, number);
}

}  // namespace

Tokenizer::Tokenizer(std::string model, const std::string& origin, SpecialTokens special)
    : model_(std::move(model)),
      pieces_(std::make_shared<sentencepiece::SentencePieceProcessor>()),
      special_(std::move(special)) {
  if (!pieces_->LoadFromSerializedProto(model_).ok())
    throw InputError("{} is not a SentencePiece model; `proa tokenizer` trains one", origin);
}

Tokenizer Tokenizer::from_file(const std::string& path) {
  return {std::string(MappedFile(path).bytes()), path};
}

Token Tokenizer::find_piece(const std::string& piece) const {
  const int id = pieces_->PieceToId(piece);
  return pieces_->IdToPiece(id) == piece ? id : -1;
}

Token Tokenizer::find_or_add(const std::string& name) {
  if (const Token id = find_piece(name); id >= 0) return id;
  special_.added.push_back(name);
  return static_cast<Token>(size() - 1);
}

void Tokenizer::add_translation_tokens() {
  // NeMo takes the model's own id only above 0, and trained weights depend on that.
  const auto own_or_added = [&](Token own, const char* name) {
    return own > 0 ? own : find_or_add(name);
  };
  special_.pad = own_or_added(pieces_->pad_id(), "<pad>");
  special_.bos = own_or_added(pieces_->bos_id(), "<bos>");
  special_.eos = own_or_added(pieces_->eos_id(), "<eos>");
}

void Tokenizer::add_pretraining_tokens(std::int64_t sentinels) {
  special_.cls = find_or_add("<cls>");
  special_.sep = find_or_add("<sep>");
  special_.mask = find_or_add("<mask>");
  add_translation_tokens();
  for (std::int64_t number = 0; number < sentinels; ++number) {
    const Token own = find_piece("▁" + sentinel_name(number));
    special_.sentinels.push_back(own >= 0 ? own : find_or_add(sentinel_name(number)));
  }
}

Tokens Tokenizer::encode(std::string_view text) const { return pieces_->EncodeAsIds(text); }

Tokens Tokenizer::encode_with_sentinels(std::string_view text) const {
  Tokens tokens;
  const auto append = [&](std::string_view stretch) {
    const Tokens more = encode(stretch);
    tokens.insert(tokens.end(), more.begin(), more.end());
  };
  for (std::size_t at = 0; (at = text.find(sentinel_start, at)) != std::string_view::npos;) {
    std::int64_t number = 0;
    const std::int64_t count = std::ssize(special_.sentinels);
    while (number < count && !text.substr(at).starts_with(sentinel_name(number))) ++number;
    if (number == count) {
      ++at;
      continue;
    }
    append(text.substr(0, at));
    tokens.push_back(special_.sentinels[number]);
    text.remove_prefix(std::exchange(at, 0) + sentinel_name(number).size());
  }
  append(text);
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  std::vector<std::string> parts;
  Tokens stretch;
  const auto end_stretch = [&] {
    if (!stretch.empty()) parts.push_back(pieces_->DecodeIds(std::exchange(stretch, {})));
  };
  for (const Token token : tokens) {
    const auto sentinel = std::ranges::find(special_.sentinels, token);
    if (sentinel != special_.sentinels.end()) {
      end_stretch();
      parts.push_back(sentinel_name(sentinel - special_.sentinels.begin()));
    } else if (token < pieces_->GetPieceSize()) {
      stretch.push_back(token);
    }
  }
  end_stretch();
  return join(parts, " ");
}

std::int64_t Tokenizer::size() const {
  return pieces_->GetPieceSize() + std::ssize(special_.added);
}

Token Tokenizer::own_eos() const { return pieces_->eos_id(); }

}  // namespace proa
