#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/sample.hpp"
#include "base/share.hpp"
#include "io/watched_file.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::data {

/// A map-style dataset, whose samples are in numbered slots. Slots may be empty, which lets a
/// corpus number its samples without reading its whole index.
class Corpus {
 public:
  Corpus() = default;
  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;
  virtual ~Corpus() = default;

  virtual std::string name() const = 0;
  /// A hash of the content rather than the path, so a corpus that is moved keeps its shuffled order
  /// and its read position.
  virtual std::uint64_t fingerprint() const = 0;

  /// The files that the corpus comes from.
  virtual io::WatchedFiles files() const { return {}; }
  /// Throws an InputError if the samples read so far may have come from a file that has changed.
  virtual void require_unchanged() const {
    for (const auto& file : files()) file->require_unchanged();
  }

  virtual Index slots() const = 0;
  virtual bool filled(Index /*slot*/) const { return true; }
  /// Counts the filled slots, stopping at `enough`.
  virtual Index count_samples(Index enough) const { return std::min(slots(), enough); }
  /// The numbers of the samples in a slot. There are several only if the slot is a whole batch.
  virtual Range numbers(Index slot) const { return {slot, 1}; }
  /// A cheap estimate of a sample's length, in any unit that grows with its number of tokens.
  virtual Index rough_size(Index /*number*/) const { return 1; }
  /// `noise` seeds everything that is random in the sample, such as its masking.
  virtual Sample sample(Index number, std::uint64_t noise) const = 0;
};

}  // namespace proa::data
