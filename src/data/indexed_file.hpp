// Megatron's PREFIX.bin and PREFIX.idx. The first holds token ids back to back. The second holds a
// header, each sentence's size and byte offset, and the first sentence of each document.
#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/share.hpp"
#include "kernels/tensor.hpp"
#include "text/tokenizer.hpp"

namespace proa {

/// Opening checks the header and both ends of the index. The rest is checked as it is read, so that
/// opening takes no time whatever the size.
class IndexedFile {
 public:
  explicit IndexedFile(const std::string& prefix);

  const std::string& prefix() const { return prefix_; }
  Index documents() const { return documents_; }
  /// The number of tokens before a document, from 0 to `documents()`.
  Index start_of(Index document) const;
  /// Throws if an id is not below `vocabulary`.
  Tokens tokens(Range range, Index vocabulary) const;

 private:
  [[noreturn]] void damaged(const std::string& fault) const;
  void read_header();
  Index sentence_offset(Index sentence) const;
  Index token_at(Index place) const;

  std::string prefix_;
  MappedFile index_, data_;
  int type_code_ = 0;
  Index token_bytes_ = 0;
  Index sentences_ = 0;
  Index documents_ = 0;
};

/// Writes one sentence for each document. Nothing appears until `commit`.
class IndexedWriter {
 public:
  IndexedWriter(const std::string& prefix, Index vocabulary);

  void add_document(const Tokens& tokens);
  void commit();

 private:
  NewFile index_, data_;
  bool narrow_;
  std::vector<std::int32_t> sizes_;
};

}  // namespace proa
