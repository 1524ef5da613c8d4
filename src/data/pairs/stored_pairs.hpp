// Sentence pairs that were tokenized beforehand.
#pragma once

#include <memory>

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"

namespace proa::data {

/// Two Megatron corpora, whose items answer one another.
std::shared_ptr<const Corpus> open_indexed_pairs(const std::string& source_prefix,
                                                 const std::string& target_prefix,
                                                 const PairFormat& format);

/// One of NeMo's tarred sets. Either of the two may be empty, and `tars` may hold ranges.
struct TarredSet {
  std::string metadata;
  std::vector<std::string> tars;
  bool reversed = false;
};

/// A slot is a batch. Opening reads the headers of all the tars.
std::shared_ptr<const Corpus> open_tarred_pairs(const TarredSet& set, const PairFormat& format);

/// Spells out each {0..9}, whose braces may also be (), [], <> or _OP_ and _CL_.
std::vector<std::string> expand_ranges(const std::string& pattern);

}  // namespace proa::data
