#pragma once

#include <string>

#include "io/records/documents.hpp"
#include "io/unicode.hpp"
#include "parallel/shared_map.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::data {

struct Preparation {
  io::DocumentFiles files;
  std::string prefix;
  /// If set, this splits documents into sentences.
  io::Finder find_sentences;
  /// This token is appended to each document, unless it is negative.
  Token end_token = -1;
  /// If true, a blank line becomes an empty document, so that parallel corpora stay aligned.
  bool keeps_blanks = false;
};

/// Tokenizes text into a corpus. Rank 0 reads and writes, and every thread of every rank tokenizes.
/// Memory does not grow with the input, and the output does not depend on ranks or threads.
void prepare_corpus(const Preparation& job, const tokenizer::Tokenizer& tokenizer,
                    const parallel::Workers& workers);

}  // namespace proa::data
