#pragma once

#include <vector>

#include "model/parameters/parameter_set.hpp"

namespace proa::model {

/// The memory of one rank's weights: the fp32 master weights in one flat tensor, and in 16-bit
/// precision a cast copy of those that matmuls read. It fills in the tensors of the `ParameterSet`.
class WeightStore {
 public:
  /// Where a buffer lies in the flat tensor. Gradients use the same offsets.
  struct Slot {
    ParameterBuffer* buffer;
    Index offset;
    /// The number of its rows, rounded up so that the data ranks can shard them equally.
    Index padded_rows;
    /// The offset of the next slot.
    Index end;

    Tensor view(const Tensor& flat) const;
    Tensor padded_view(const Tensor& flat) const;
  };

  /// Collective. `stages` gives the blocks of each pipeline stage. With `shards_optimizer`, each
  /// data rank updates only its own rows of the large matrices, as in ZeRO-1. All weights are zero.
  WeightStore(ParameterSet& parameters, const parallel::Grid& grid,
              const std::vector<Range>& stages, DType precision, bool shards_optimizer);

  /// Gives the weights their initial values, which do not depend on the layout.
  void initialize(Index seed);
  /// Brings the 16-bit copies up to date after the master weights have changed.
  void refresh_casts();
  /// Collective. After a sharded update, all-gathers the updated rows over the data ranks and
  /// refreshes the 16-bit copies.
  void all_gather_updates();

  const ParameterSet& parameters() const { return parameters_; }
  const parallel::Grid& grid() const { return grid_; }
  bool is_sharded() const { return sharded_; }
  /// The first block of this rank's stage.
  Index first_block() const { return first_block_; }
  /// In the order of their offsets: sequence-parallel norms, the other replicated parameters, the
  /// small tensor-parallel ones, and then the large matrices.
  const std::vector<Slot>& slots() const { return slots_; }
  Index size() const { return values_.size(); }
  /// The rows of a large matrix that this data rank updates, if the optimiser is sharded.
  Range shard_rows(const Slot& slot) const;

 private:
  /// Returns the buffers that this rank's stage uses.
  std::vector<ParameterBuffer*> assign_owners(const std::vector<Range>& stages);
  void allocate(const std::vector<ParameterBuffer*>& held, DType precision);
  void assign_shard(const Slot& slot) const;

  ParameterSet& parameters_;
  parallel::Grid grid_;
  bool sharded_;
  Index first_block_;
  std::vector<Slot> slots_;
  Tensor values_;
};

/// Rows `rows` of a matrix, or an absent tensor if there are none.
inline Tensor rows_of(const Tensor& whole, Range rows) {
  return rows.count > 0 ? whole.row_range(rows.first, rows.count) : Tensor();
}

/// The part of a buffer's value or gradient that belongs to its parameter number `part`.
Tensor part_of(const ParameterBuffer& buffer, const Tensor& whole, Index part);

}  // namespace proa::model
