#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/corpus/token_source.hpp"

namespace proa::data {

/// A corpus that is built up in memory, as `IndexedWriter` builds one on disk.
class TokensInMemory : public TokenSource {
 public:
  explicit TokensInMemory(std::string name, io::WatchedFiles files = {})
      : name_(std::move(name)), files_(std::move(files)) {}

  /// `sizes` gives the length of each sentence in `tokens`.
  void add_document(std::span<const std::int32_t> sizes, std::span<const Token> tokens) {
    tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
    for (const std::int32_t size : sizes)
      sentence_starts_.push_back(sentence_starts_.back() + size);
    document_starts_.push_back(std::ssize(sentence_starts_) - 1);
  }

  const std::string& name() const override { return name_; }
  io::WatchedFiles files() const override { return files_; }
  Index documents() const override { return std::ssize(document_starts_) - 1; }
  Index first_sentence(Index document) const override { return document_starts_[document]; }
  Index first_token(Index sentence) const override { return sentence_starts_[sentence]; }
  Tokens tokens(Range range, Index /*vocabulary*/) const override {
    return {tokens_.begin() + range.first, tokens_.begin() + range.end()};
  }

 private:
  std::string name_;
  io::WatchedFiles files_;
  Tokens tokens_;
  std::vector<Index> sentence_starts_{0}, document_starts_{0};
};

}  // namespace proa::data
