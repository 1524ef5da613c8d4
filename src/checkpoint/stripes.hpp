// A rank's shards lie scattered over a checkpoint: a shard of a matrix's columns is a short run in
// every row. So the file is cut into stripes, which are dealt to the ranks in turn, and the ranks
// send each other their values until each holds whole stripes. This is MPI-IO's two-phase write,
// but done here, so that the writing can go on in the background without MPI.
//
// Stripes start at multiples of 1 MiB. Two hosts therefore never write to one page, which would be
// unsafe on NFS, and rarely to one stripe of a Lustre file.
#pragma once

#include <optional>
#include <vector>

#include "checkpoint/raw_file.hpp"
#include "parallel/compute_context.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa::checkpoint {

/// A stretch of the file in host memory. Positions are counted in floats from the file's start.
struct Stripe {
  Range span;
  /// The parts of `span` that hold tensors. HDF5's own records may lie between them.
  std::vector<Range> runs;
  float* values = nullptr;

  void write_to(const RawFile& file) const;
};

class StripeExchange {
 public:
  /// `starts` has the position of each tensor in the file. The arguments must outlive this.
  StripeExchange(const parallel::Grid& grid, const std::vector<parallel::ShardedTensor>& tensors,
                 const std::vector<std::uint64_t>& starts);

  /// About the most host memory that a rank needs to hold all its stripes of `bytes` of tensors.
  static Index bytes_of_a_rank(Index bytes, int ranks);

  Index rounds() const { return divide_up(stripes_.count, grid_.world.size()); }
  Index stripe_floats() const { return stripe_floats_; }
  /// Collective. Puts this rank's stripe of a round into `values`. In the last round it may be
  /// empty.
  Stripe collect(Index round, float* values);
  /// Values are checked as they are collected. This checks the rest of what the rank holds, so call
  /// it before the first round or after the last.
  void finish_checks();

  /// For each tensor, the checksum of this rank's shard.
  const std::vector<std::uint64_t>& checksums() const { return checksums_; }
  /// A tensor in which this rank has seen a value that is not finite, if any.
  const parallel::ShardedTensor* not_finite() const { return not_finite_; }

 private:
  struct Piece;

  /// The stripe that `rank` writes in a round, if there is one.
  std::optional<Range> span_of(Index round, int rank) const;
  std::vector<Range> runs_in(Range span) const;
  /// The values of this rank's own shards that belong in `span`.
  std::vector<Piece> pieces_in(Range span) const;
  /// Copies a piece from the device, and checks it unless that has been done.
  void read(const Piece& piece, float* values);
  void place(const Piece& piece, const float* values, const Stripe& stripe) const;
  void pack(Range span, std::string& message);
  void unpack(const std::string& message, const Stripe& stripe) const;

  const parallel::Grid& grid_;
  const std::vector<parallel::ShardedTensor>& tensors_;
  const std::vector<std::uint64_t>& starts_;
  Index stripe_floats_;
  /// The numbers of the stripes that hold tensors.
  Range stripes_;
  std::vector<std::uint64_t> checksums_;
  const parallel::ShardedTensor* not_finite_ = nullptr;
  bool has_collected_ = false;
  bool has_finished_checks_ = false;
  std::vector<float> scratch_;
  std::string outgoing_, incoming_;
};

}  // namespace proa::checkpoint
