#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace proa {

using Token = std::int32_t;
using Tokens = std::vector<Token>;

/// The ids with a role. They are resolved once, when a run starts, and travel in its checkpoints.
struct SpecialTokens {
  Token pad = -1, bos = -1, eos = -1, cls = -1, sep = -1, mask = -1;
  Tokens sentinels;
  /// The names of the ids that follow the model's own pieces, in order.
  std::vector<std::string> added;
};

/// A SentencePiece model, and the tokens that NeMo adds to it.
class Tokenizer {
 public:
  /// `model` is the bytes of a model file, and `origin` names it in errors.
  Tokenizer(std::string model, const std::string& origin, SpecialTokens special = {});
  static Tokenizer from_file(const std::string& path);

  /// Gives pad, bos and eos ids, adding those that the model lacks.
  void add_translation_tokens();
  /// Adds cls, sep and mask before those, and the sentinels after.
  void add_pretraining_tokens(std::int64_t sentinels);

  /// Never adds bos or eos. Safe on many threads at once.
  Tokens encode(std::string_view text) const;
  /// Like `encode`, but a sentinel's name in the text, such as <extra_id_0>, becomes its id.
  Tokens encode_with_sentinels(std::string_view text) const;
  /// Writes sentinels by name, and leaves out the other added tokens.
  std::string decode(std::span<const Token> tokens) const;

  /// The model's pieces and the added tokens.
  std::int64_t size() const;
  /// The model's own end-of-sentence id, or -1.
  Token own_eos() const;
  const SpecialTokens& special() const { return special_; }
  const std::string& model() const { return model_; }

 private:
  Token find_piece(const std::string& piece) const;
  Token find_or_add(const std::string& name);

  std::string model_;
  std::shared_ptr<sentencepiece::SentencePieceProcessor> pieces_;
  SpecialTokens special_;
};

}  // namespace proa
