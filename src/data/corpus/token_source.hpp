#pragma once

#include <memory>
#include <string>

#include "base/share.hpp"
#include "io/watched_file.hpp"
#include "kernels/runtime/tensor.hpp"
#include "tokenizer/text_loss.hpp"

namespace proa::data {

/// A tokenized corpus: one sequence of tokens, divided into sentences, which are grouped into
/// documents. Damage to it throws an InputError.
class TokenSource {
 public:
  TokenSource() = default;
  TokenSource(const TokenSource&) = delete;
  TokenSource& operator=(const TokenSource&) = delete;
  virtual ~TokenSource() = default;

  virtual const std::string& name() const = 0;
  virtual io::WatchedFiles files() const = 0;
  virtual Index documents() const = 0;
  /// These two also accept the index one past the last, and then return the total.
  virtual Index first_sentence(Index document) const = 0;
  virtual Index first_token(Index sentence) const = 0;
  /// Throws if an id is not below `vocabulary`.
  virtual Tokens tokens(Range range, Index vocabulary) const = 0;

  Index sentences() const { return first_sentence(documents()); }
  /// The number of tokens before a document.
  Index start_of(Index document) const { return first_token(first_sentence(document)); }
};

/// Opens Megatron's PREFIX.bin and PREFIX.idx, in the mmap or the legacy layout. A small index is
/// checked in full. A large one is only spot-checked, so that opening stays fast, and the rest is
/// checked as it is read.
std::shared_ptr<const TokenSource> open_indexed(const std::string& prefix);

/// A text or JSON Lines file with a document on each line, tokenized into memory. What the
/// tokenizer loses is added to `loss`.
std::shared_ptr<const TokenSource> open_text(const std::string& path, Index header_lines,
                                             const tokenizer::Tokenizer& tokenizer,
                                             tokenizer::TextLoss& loss);

}  // namespace proa::data
