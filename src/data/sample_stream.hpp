#pragma once

#include <memory>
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

struct Cursor {
  std::uint64_t identity = 0;
  std::string name;
  /// Slots passed and samples given, over all epochs.
  Index position = 0;
  Index samples = 0;
  /// The corpus's share, and the slots it has given since the shares last changed.
  double share = 0;
  Index drawn = 0;
};

struct StreamState {
  /// Samples so far.
  Index place = 0;
  std::vector<Cursor> cursors;
};

/// The run's endless sequence of samples: corpora blended as Megatron blends them, each read in a
/// new order every epoch. It depends on the seed alone, not on the ranks or the planned length.
class SampleStream {
 public:
  enum class Order { shuffled, as_stored };
  enum class Shares { in_order, by_tokens };

  /// Each corpus has a sample, and a weight above zero.
  SampleStream(const std::vector<WeightedCorpus>& blend, std::uint64_t key, Order order);

  /// Moves on by `count` slots, and makes the even share of their samples that falls to `taker`.
  std::vector<Sample> take(Index count, parallel::Position taker = {},
                           Shares shares = Shares::in_order);

  const std::vector<std::shared_ptr<const Corpus>>& corpora() const { return corpora_; }
  /// The first cursors are those of the blend, in order. The rest are kept for corpora that left
  /// it.
  const StreamState& state() const { return state_; }
  /// Returns the names of the corpora that `stored` does not know, which start from the beginning.
  std::vector<std::string> restore(const StreamState& stored);

 private:
  std::size_t next_corpus() const;
  Index next_slot(std::size_t corpus);

  std::vector<std::shared_ptr<const Corpus>> corpora_;
  std::uint64_t key_;
  Order order_;
  StreamState state_;
};

}  // namespace proa::data
