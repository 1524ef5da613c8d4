#pragma once

#include <vector>

#include "model/parameters/buckets.hpp"
#include "model/parameters/weight_gathers.hpp"
#include "model/placement.hpp"

namespace proa::model {

/// The memory of one rank's weights. It fills in the tensors of the `ParameterSet`.
///
/// The master weights are fp32. In 16-bit precision, layers read a cast copy of the large ones.
/// With a sharded optimiser each data rank updates only its own rows of the large matrices, as in
/// ZeRO-1. In 16-bit precision it then keeps master weights for only those rows.
class WeightStore {
 public:
  /// Collective. All weights are zero.
  WeightStore(ParameterSet& parameters, const parallel::Grid& grid, const Placement& placement,
              DType precision);

  /// Collective. Gives the weights their initial values, which do not depend on the layout.
  void initialize(Index seed);
  /// Collective. After the master weights have been written, brings all that layers read up to
  /// date.
  void refresh_from_masters();
  /// Casts this rank's own master weights into the 16-bit copies.
  void refresh_casts();
  /// It brings the rows that the other data ranks update.
  WeightGathers& gathers() { return gathers_; }

  const ParameterSet& parameters() const { return parameters_; }
  const parallel::Grid& grid() const { return grid_; }
  const parallel::LayoutConfig& layout() const { return layout_; }
  bool is_sharded() const { return layout_.shards_optimizer && grid_.data.size() > 1; }
  /// In the order of declaration.
  const std::vector<HeldBuffer>& held() const { return held_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }
  /// The number of floats that the master weights take.
  Index size() const { return masters_.size(); }

 private:
  void assign_owners(const PipelineCut& cut);
  void hold(ParameterBuffer& buffer, const PipelineCut& cut);
  void allocate();
  /// Returns the padded tensor that layers read, and that the data ranks gather.
  Tensor assign_views(const HeldBuffer& held, const Tensor& master) const;
  bool keeps_only_own_master(const HeldBuffer& held) const;

  ParameterSet& parameters_;
  parallel::Grid grid_;
  parallel::LayoutConfig layout_;
  DType precision_;
  std::vector<HeldBuffer> held_;
  std::vector<Bucket> buckets_;
  Tensor masters_;
  WeightGathers gathers_;
};

}  // namespace proa::model
