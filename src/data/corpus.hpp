#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/sample.hpp"
#include "base/share.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::data {

/// Samples in numbered slots. Some slots may be empty, which lets a corpus number its samples
/// without reading all of its index.
class Corpus {
 public:
  Corpus() = default;
  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;
  virtual ~Corpus() = default;

  virtual std::string name() const = 0;
  /// Follows the content and not the path, so a corpus that moves keeps its order and its cursor.
  virtual std::uint64_t fingerprint() const = 0;

  virtual Index slots() const = 0;
  virtual bool filled(Index /*slot*/) const { return true; }
  /// The number of filled slots, counted no further than `enough`.
  virtual Index count_samples(Index enough) const { return std::min(slots(), enough); }
  /// The numbers of a slot's samples. Only a slot that is a whole batch has several.
  virtual Range numbers(Index slot) const { return {slot, 1}; }
  /// In any unit that goes with a sample's tokens, and far cheaper to learn than the sample.
  virtual Index rough_size(Index /*number*/) const { return 1; }
  /// `noise` is the key of whatever is random in the sample.
  virtual Sample sample(Index number, std::uint64_t noise) const = 0;
};

}  // namespace proa::data
