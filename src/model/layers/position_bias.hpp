#pragma once

#include <memory>
#include <vector>

#include "model/parameters/parameter_set.hpp"
#include "model/spec/layer_spec.hpp"

namespace proa::model {

/// The bias that an attention layer adds to its scores, for this rank's heads. Layers that declare
/// parameters of the same names share them.
class PositionBias {
 public:
  PositionBias() = default;
  PositionBias(const PositionBias&) = delete;
  PositionBias& operator=(const PositionBias&) = delete;
  virtual ~PositionBias() = default;

  /// Fills `bias`, which is [heads, 2 * centre + 1], with a column for each offset from query to
  /// key.
  virtual void forward(const Device& device, const Tensor& bias) const = 0;
  virtual void backward(const Device& device, const Tensor& d_bias) const = 0;
  virtual bool learns() const { return true; }
};

/// Null if the layer has no bias.
std::unique_ptr<PositionBias> make_position_bias(ParameterSet& parameters,
                                                 const AttentionSpec& attention);

/// T5's bucket of the offset from a query to a key.
Index relative_bucket(Index offset, bool two_sided, Index buckets, Index max_distance);

std::vector<float> alibi_slopes(Index heads);

}  // namespace proa::model
