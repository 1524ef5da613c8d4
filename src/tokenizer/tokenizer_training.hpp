#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace proa::tokenizer {

enum class Normalization {
  /// Composed and decomposed accents read alike, and every other character is kept.
  nfc,
  /// SentencePiece's default, which also folds full-width forms, ligatures and invisible marks.
  nfkc,
};

struct TokenizerRecipe {
  std::int64_t vocabulary = 0;
  /// "bpe" or "unigram".
  std::string algorithm = "bpe";
  /// The share of the text's characters that get a piece of their own.
  double coverage = 1;
  Normalization normalization = Normalization::nfc;
  /// Whether a character with no piece is spelled in bytes, if the vocabulary has room for those.
  bool byte_fallback = true;
  int threads = 1;
};

/// A reservoir sample of a corpus's sentences. SentencePiece's own sampling is seeded from the
/// clock, so it is not reproducible.
class SentenceSample {
 public:
  static constexpr std::int64_t usual_limit = 5'000'000;

  explicit SentenceSample(std::int64_t limit) : limit_(limit) {}

  void add_document(std::string_view document);
  std::vector<std::string>& sentences() { return sentences_; }

 private:
  std::int64_t limit_;
  std::uint64_t seen_ = 0;
  std::vector<std::string> sentences_;
};

/// Returns the bytes of a SentencePiece model with unk 0, bos 1, eos 2 and pad 3. `origin` names
/// the text in errors.
std::string train_tokenizer(SentenceSample sample, const TokenizerRecipe& recipe,
                            const std::string& origin);

}  // namespace proa::tokenizer
