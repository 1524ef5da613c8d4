// What a deck says about a set of pairs: where they are, and which to leave out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/records/record_reader.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::data {

/// NeMo's `clean` option, which drops the pairs that are too long or that break these limits. Its
/// lengths count bos and eos.
struct NemoCleaning {
  bool on = false;
  Index shortest = 1;
  Index most_difference = 512;
  double most_ratio = 512;
};

/// Which training pairs to leave out. Lengths count neither special tokens nor the prefix.
struct Cleaning {
  bool drops_malformed = false;
  bool drops_bad_encoding = false;
  bool drops_blank = false;
  bool drops_identical = false;
  bool drops_duplicates = false;
  bool drops_validation_overlap = false;
  std::optional<Index> shortest, longest;
  std::optional<double> most_ratio;

  bool operator==(const Cleaning& other) const = default;
};

/// What happens to a pair that is longer than the model takes.
enum class Overlong { truncate, drop };

/// One corpus of pairs: two files whose lines are aligned, or two fields of one file's records.
struct PairInput {
  /// The source's file and the target's, or the one file that has both.
  std::vector<std::string> paths;
  /// It names the two fields if there is one file.
  io::RecordQuery query;
  /// The text to put before each source.
  std::string prefix;

  const std::string& name() const { return paths.front(); }
  /// The same corpus, with source and target swapped.
  PairInput reversed() const;
};

struct PairFiles {
  /// The deck section that names these files, for error messages.
  std::string section;
  /// Aligned text: line n of a target file is the output for line n of its source file.
  std::vector<std::string> sources, targets;
  /// Files of records. Each list has one entry for all corpora, or one for each.
  std::vector<std::string> files, source_fields, target_fields;
  std::vector<std::string> prefixes;
  io::Dialect dialect;

  Index longest = 0;
  Overlong overlong = Overlong::truncate;
  NemoCleaning nemo_cleaning;
  Cleaning cleaning;

  bool named() const { return !sources.empty() || !targets.empty() || !files.empty(); }
  /// Throws unless the settings describe at least one corpus.
  std::vector<PairInput> inputs() const;
};

}  // namespace proa::data
