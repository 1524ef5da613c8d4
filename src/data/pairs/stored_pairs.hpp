// Sentence pairs that were tokenized beforehand.
#pragma once

#include <memory>

#include "data/corpus.hpp"
#include "data/pairs/pair_format.hpp"

namespace proa::data {

/// Opens two Megatron corpora that are aligned sentence by sentence.
std::shared_ptr<const Corpus> open_indexed_pairs(const std::string& source_prefix,
                                                 const std::string& target_prefix,
                                                 const PairFormat& format);

/// One of NeMo's tarred datasets. Either `metadata` or `tars` may be empty, and `tars` may hold
/// ranges such as {0..9}.
struct TarredSet {
  std::string metadata;
  std::vector<std::string> tars;
  bool reversed = false;
};

/// Each slot of this corpus is a whole batch. Opening it reads the headers of all the tars.
std::shared_ptr<const Corpus> open_tarred_pairs(const TarredSet& set, const PairFormat& format);

/// Expands each range such as {0..9}. The braces may also be (), [], <> or _OP_ and _CL_.
std::vector<std::string> expand_ranges(const std::string& pattern);

}  // namespace proa::data
