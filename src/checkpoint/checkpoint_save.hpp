#pragma once

#include <atomic>
#include <optional>

#include "base/partial_file.hpp"
#include "checkpoint/host_buffer.hpp"
#include "checkpoint/run_record.hpp"
#include "checkpoint/stripes.hpp"

namespace proa::checkpoint {

/// A checkpoint on its way to disk. Rank 0 alone uses HDF5: it lays out the file, and writes the
/// record and the checksums. Every rank then writes its stripes of the tensors straight into their
/// places. The file is removed unless it is published.
class CheckpointSave {
 public:
  /// Collective. It copies this rank's stripes into `copy`, to be written later. If that is null,
  /// it writes them at once, one by one. Afterwards, the tensors may change. It throws if a value
  /// is not finite, if the ranks' copies of a tensor differ, or if the disk has no room.
  CheckpointSave(std::string path, const parallel::Grid& grid, const RunRecord& record,
                 const std::vector<parallel::ShardedTensor>& tensors, HostBuffer* copy);

  // The rest does not communicate, and any one thread may call it.

  /// Writes what this rank has copied.
  void write_kept_stripes();
  /// On rank 0, once every rank has written: gives the file its name.
  void publish() const { partial_.value().publish(); }

  /// It grows while `write_kept_stripes` makes progress. Any thread may read it.
  Index stripes_written() const { return stripes_written_; }

 private:
  /// Returns each tensor's checksum.
  std::vector<std::uint64_t> check(const parallel::Communicator& world,
                                   const std::vector<parallel::ShardedTensor>& tensors,
                                   StripeExchange& exchange) const;
  void write_round_by_round(const parallel::Communicator& world, StripeExchange& exchange) const;

  std::string path_;
  /// Only rank 0 has this.
  std::optional<PartialFile> partial_;
  std::vector<Stripe> kept_;
  std::atomic<Index> stripes_written_{0};
};

}  // namespace proa::checkpoint
