#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "base/files.hpp"
#include "kernels/runtime/tensor.hpp"
#include "tokenizer/pieces.hpp"

namespace proa::data {

/// Writes PREFIX.bin and PREFIX.idx in constant memory. Nothing appears until `commit`.
class IndexedWriter {
 public:
  IndexedWriter(const std::string& prefix, Index vocabulary);

  /// `sizes` gives the length of each sentence in `tokens`.
  void add_document(std::span<const std::int32_t> sizes, std::span<const Token> tokens);
  /// Given a tokenizer, this also writes PREFIX.proa.json, which `require_prepared_with` checks.
  void commit(const tokenizer::TokenizerFiles* tokenizer = nullptr);

  Index documents() const { return documents_; }
  Index tokens() const { return tokens_; }

 private:
  using Spill = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  Spill new_spill() const;
  void spill(const Spill& file, const void* data, std::size_t bytes) const;
  template <class Value, class Visit>
  void replay(const Spill& file, Index count, const Visit& visit) const;

  std::string prefix_;
  NewFile index_, data_;
  /// Temporary files that hold the index's arrays until their lengths are known.
  Spill sizes_, bounds_;
  /// Whether token ids are stored in 16 bits.
  bool has_16_bit_ids_;
  Index sentences_ = 0, documents_ = 0, tokens_ = 0;
};

/// Throws if `proa prepare` made the corpus with another tokenizer.
void require_prepared_with(const std::string& prefix, std::uint64_t tokenizer_fingerprint);

}  // namespace proa::data
