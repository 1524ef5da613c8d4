#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/share.hpp"
#include "data/corpus.hpp"
#include "parallel/communicator.hpp"

namespace proa::data {

struct WeightedCorpus {
  std::shared_ptr<const Corpus> corpus;
  double weight = 1;
};

/// How far one corpus has been read. `identity` comes from its fingerprint.
struct Cursor {
  std::uint64_t identity = 0;
  std::string name;
  /// The slots visited and the samples drawn, over all epochs.
  Index position = 0;
  Index samples = 0;
  /// The corpus's fraction of the blend, and the slots drawn from it since the fractions last
  /// changed.
  double share = 0;
  Index drawn = 0;
};

struct StreamState {
  /// The number of samples drawn so far.
  Index place = 0;
  std::vector<Cursor> cursors;
};

/// The run's endless sequence of samples: corpora blended as Megatron blends them, each read in a
/// new order every epoch. It depends on the seed alone, not on the ranks or the planned length.
class SampleStream {
 public:
  enum class Order { shuffled, as_stored };
  /// How `take` divides samples among ranks: consecutively, or so that their tokens are balanced.
  enum class Shares { in_order, by_tokens };

  /// Each corpus must have at least one sample and a positive weight.
  SampleStream(const std::vector<WeightedCorpus>& blend, std::uint64_t key, Order order);

  /// Advances by `count` slots, divides their samples evenly among the ranks, and builds only the
  /// share of `taker`. Throws an InputError if a file that it reads has changed.
  std::vector<Sample> take(Index count, parallel::Position taker = {},
                           Shares shares = Shares::in_order);

  const std::vector<std::shared_ptr<const Corpus>>& corpora() const { return corpora_; }
  /// The first cursors belong to the blend's corpora, in order. The rest belong to corpora that
  /// have been removed from the blend.
  const StreamState& state() const { return state_; }
  /// Resumes from a stored state. Returns the names of the corpora that `stored` lacks, which start
  /// from the beginning.
  std::vector<std::string> restore(const StreamState& stored);

 private:
  /// Does the work of `take`, and adds the corpora that it reads to `used`.
  std::vector<Sample> draw(Index count, parallel::Position taker, Shares shares,
                           std::set<const Corpus*>& used);
  std::size_t next_corpus() const;
  Index next_slot(std::size_t corpus);

  std::vector<std::shared_ptr<const Corpus>> corpora_;
  std::uint64_t key_;
  Order order_;
  StreamState state_;
};

}  // namespace proa::data
