#pragma once

#include <memory>

#include "data/corpus.hpp"
#include "data/indexed_file.hpp"
#include "data/span_corruption.hpp"

namespace proa {

/// Some documents of an indexed file, each cut into as few windows as hold it, of nearly equal
/// length, and corrupted.
///
/// Document d's first slot is d + (tokens before d) / window. That leaves it room for all its
/// windows and at most one slot empty, and a slot's document is found by bisection with no table.
class WindowedCorpus : public Corpus {
 public:
  WindowedCorpus(std::shared_ptr<const IndexedFile> file, Range documents,
                 std::shared_ptr<const SpanCorruption> noise, Index vocabulary);

  std::string name() const override { return file_->prefix(); }
  std::uint64_t fingerprint() const override;
  Index slots() const override { return first_slot(documents_.end()); }
  bool filled(Index slot) const override { return window_at(slot).count > 0; }
  Index count_samples(Index enough) const override;
  Sample sample(Index slot, std::uint64_t noise) const override;

  Index tokens() const { return file_->start_of(documents_.end()) - first_token_; }

 private:
  Index first_slot(Index document) const;
  Index length_of(Index document) const;
  Range window_at(Index slot) const;

  std::shared_ptr<const IndexedFile> file_;
  Range documents_;
  std::shared_ptr<const SpanCorruption> noise_;
  Index vocabulary_;
  Index first_token_;
};

}  // namespace proa
