#pragma once

#include <map>
#include <optional>

#include "tokenizer/pieces.hpp"

namespace proa::tokenizer {

/// The special tokens that a model expects around its texts. Its encoder reads
/// `source_prefix source source_suffix`. Its decoder starts from `decoder_start`, and learns to
/// write `target_prefix target eos target_suffix`.
struct Framing {
  /// These stand for the tags of a multilingual model, until `Tokenizer::for_languages` sets them.
  static constexpr Token source_language = -2, target_language = -3;

  Tokens source_prefix;
  Tokens source_suffix;
  Token decoder_start = -1;
  Tokens target_prefix;
  Tokens target_suffix;
  /// Whether decoding starts with `target_prefix`, rather than leave it to the model.
  bool forces_prefix = true;

  /// Whether any of its tokens is `token`.
  bool has(Token token) const;
  bool operator==(const Framing& other) const = default;
};

/// The ids of the special tokens. They are chosen when a run starts and stored in its checkpoints.
struct SpecialTokens {
  Token pad = -1, bos = -1, eos = -1, cls = -1, sep = -1, mask = -1;
  Tokens sentinels;
  /// UL2's mode tokens: R, S and X.
  Tokens modes;
  /// The names of the tokens that are added after the vocabulary's last id, in order.
  std::vector<std::string> added;
  /// The tag that asks a multilingual model for each target language.
  std::map<std::string, Token> languages;
  /// The languages that a published model's files choose, if a run or a command names none.
  std::string default_source, default_target;
  /// Whether two separators stand between the texts of a pair, as in RoBERTa.
  bool doubles_separator = false;
  /// Whether decoded text loses the space before a punctuation mark.
  bool cleans_up_spaces = false;
  /// A model from transformers brings its own framing. Any other is framed as in NeMo.
  std::optional<Framing> own_framing;

  /// Returns `own_framing` if there is one. NeMo starts the decoder from bos, and puts bos and eos
  /// around a source only in some tasks, which pass `marks_source`.
  Framing framing(bool marks_source = false) const;
  bool operator==(const SpecialTokens& other) const = default;
};

struct PretrainingTokens {
  std::int64_t sentinels = 0;
  /// Setting both gives the original T5's numbering of sentinels.
  bool sentinels_first = false;
  bool sentinels_reversed = false;
  bool modes = false;
  bool needs_mask = false;
};

/// A vocabulary, together with the special tokens that NeMo adds to it.
class Tokenizer {
 public:
  /// `origin` names the files in errors.
  Tokenizer(TokenizerFiles files, const std::string& origin, SpecialTokens special = {});
  static Tokenizer from_file(const std::string& path) { return {TokenizerFiles::read(path), path}; }

  /// These add the special tokens that the vocabulary lacks. Existing ids do not change.
  void add_translation_tokens();
  void add_language_tag(const std::string& language);
  void add_pretraining_tokens(const PretrainingTokens& wanted);

  /// Returns a copy whose framing has the tags of these languages. An empty code stands for the
  /// default. It throws if the framing needs a tag that the vocabulary lacks.
  Tokenizer for_languages(const std::string& source, const std::string& target) const;
  /// Whether the model's own framing has places for language tags.
  bool frames_languages() const;

  /// Takes time and memory in proportion to the text, however long that is.
  Tokens encode(std::string_view text) const;
  /// Like `encode`, but a sentinel, mode or mask token that is spelled out in the text gets its id.
  Tokens encode_prompt(std::string_view text) const;
  /// Encodes the text of a fine-tuning example, which may name sentinels and modes. People do write
  /// "<mask>", so a vocabulary that keeps text takes it as text.
  Tokens encode_example(std::string_view text) const;
  /// Spells out sentinels, mode tokens and the mask, and omits the other special tokens.
  std::string decode(std::span<const Token> tokens) const;
  /// Like `decode`, but each unknown token is shown as <unk>.
  std::string decode_showing_unknown(std::span<const Token> tokens) const;

  /// The vocabulary's pieces and the added tokens.
  std::int64_t size() const { return pieces_->size() + std::ssize(special_.added); }
  const Pieces& pieces() const { return *pieces_; }
  const SpecialTokens& special() const { return special_; }
  const TokenizerFiles& files() const { return *files_; }

 private:
  using TokenNames = std::map<Token, std::string>;

  Tokens encode_with_names(std::string_view text, Token not_named) const;
  std::string decode_with_names(std::span<const Token> tokens, const TokenNames& names) const;
  Token find_or_add(const std::string& name);
  void add_sentinels(const PretrainingTokens& wanted);
  void name_marks();

  std::shared_ptr<const TokenizerFiles> files_;
  std::shared_ptr<const Pieces> pieces_;
  SpecialTokens special_;
  TokenNames marks_;
};

/// A model's tokenizers. `second` is present only if the target has its own.
struct Tokenizers {
  Tokenizer source;
  std::optional<Tokenizer> second;

  const Tokenizer& target() const { return second ? *second : source; }
};

}  // namespace proa::tokenizer
