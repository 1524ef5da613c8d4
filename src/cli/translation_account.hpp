#pragma once

#include "generate/translate.hpp"
#include "tokenizer/text_loss.hpp"

namespace proa::cli {

/// Counts what `translate` loses: unknown tokens in its inputs, and the ends of overlong outputs.
class TranslationAccount {
 public:
  explicit TranslationAccount(const tokenizer::Tokenizer& source)
      : tokenizer_(source), meter_(source) {}

  void add(const std::vector<std::string>& sources,
           const std::vector<std::vector<generate::Translation>>& translations);
  /// Says nothing if nothing was lost.
  void report() const;

 private:
  const tokenizer::Tokenizer& tokenizer_;
  tokenizer::TextLossMeter meter_;
  tokenizer::TextLoss loss_;
  Index outputs_ = 0, cut_outputs_ = 0;
};

}  // namespace proa::cli
