#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/sample.hpp"

namespace proa::tokenizer {

/// The contents of a tokenizer's files, as a checkpoint stores them.
struct TokenizerFiles {
  static constexpr std::string_view sentencepiece = "sentencepiece";
  static constexpr std::string_view cased = "wordpiece-cased";
  static constexpr std::string_view uncased = "wordpiece-uncased";
  static constexpr std::string_view byte_pairs = "gpt2-bpe";
  static constexpr std::string_view described = "tokenizer-json";
  static constexpr std::string_view you_token_to_me = "yttm";
  /// A SentencePiece model whose pieces get their ids from a table, as in Marian and M2M100.
  static constexpr std::string_view mapped = "sentencepiece-mapped";

  /// One of the above.
  std::string kind;
  /// The model, the vocabulary, or tokenizer.json.
  std::string model;
  /// GPT-2's merges file. For `mapped` it is a JSON object with the table as `vocab`, and
  /// `added_tokens` as in a tokenizer.json.
  std::string merges;

  /// Reads the files and detects their kind from the content. `lower_case` applies only to a
  /// WordPiece vocabulary.
  static TokenizerFiles read(const std::string& path, const std::string& merges_path = {},
                             bool lower_case = false);

  /// Like `read`, for content that is in memory. `path` identifies it in error messages.
  static TokenizerFiles recognise(const std::string& path, std::string model,
                                  std::string merges = {}, bool lower_case = false);

  std::uint64_t fingerprint() const;
  bool operator==(const TokenizerFiles& other) const = default;
};

/// The ids of the special tokens that a vocabulary itself defines. A missing one is -1.
struct Roles {
  Token pad = -1, bos = -1, eos = -1, cls = -1, sep = -1, mask = -1, unknown = -1;
};

/// A subword vocabulary and its algorithm for splitting text into pieces. It is thread-safe.
class Pieces {
 public:
  Pieces() = default;
  Pieces(const Pieces&) = delete;
  Pieces& operator=(const Pieces&) = delete;
  virtual ~Pieces() = default;

  virtual std::int64_t size() const = 0;
  /// Returns -1 if there is no such piece.
  virtual Token find(const std::string& piece) const = 0;
  /// The piece as its vocabulary spells it. An id that is not in use gives an empty string.
  virtual std::string piece(Token token) const = 0;
  virtual bool continues_word(Token token) const = 0;
  virtual Roles roles() const = 0;
  /// Whether proa trained this vocabulary to give text back as it was, up to NFC.
  virtual bool keeps_text() const { return false; }

  /// Never adds bos or eos.
  virtual Tokens encode(std::string_view text) const = 0;
  virtual std::string decode(std::span<const Token> tokens) const = 0;
};

/// `origin` names the file in errors.
std::unique_ptr<Pieces> make_sentencepiece(const std::string& model, const std::string& origin);
std::unique_ptr<Pieces> make_you_token_to_me(const std::string& model, const std::string& origin);
std::unique_ptr<Pieces> make_mapped_pieces(const TokenizerFiles& files, const std::string& origin);
/// The strings into which a SentencePiece model splits each text, even if it has no such piece.
std::function<std::vector<std::string>(std::string_view)> make_piece_splitter(
    const std::string& model);
/// Loads the remaining kinds: tokenizer.json, WordPiece and GPT-2's BPE.
std::unique_ptr<Pieces> make_pipeline(const TokenizerFiles& files, const std::string& origin);

}  // namespace proa::tokenizer
