// A tensor of a foreign model that has been matched to one of our parameters.
#pragma once

#include <functional>
#include <set>

#include "io/tensor_file.hpp"
#include "model/stage.hpp"

namespace proa::convert {

struct Weight {
  /// The tensor's name in the source.
  std::string origin;
  std::vector<Index> shape;
  /// Reads the whole tensor, however the source was sharded.
  std::function<std::vector<float>()> read;

  /// Like `read`, but throws if a value is not finite.
  std::vector<float> finite_values() const;
};

/// The weights, keyed by our parameter names.
using Weights = std::map<std::string, Weight>;

/// Hands out a file's tensors, and notices those that nothing asked for.
class Claims {
 public:
  explicit Claims(const io::TensorFile& file) : file_(file) {}

  /// Returns the tensors that the file has under `names`, which are aliases of one parameter.
  /// Throws if one has another shape.
  std::vector<io::StoredTensor> find(const std::vector<std::string>& names,
                                     const std::vector<Index>& shape);
  void ignore(const std::string& name) { claimed_.insert(name); }
  void require_all_claimed() const;

 private:
  const io::TensorFile& file_;
  std::set<std::string> claimed_;
};

/// The values of a tensor that is stored once or more. Throws if the copies differ.
std::vector<float> agreed_values(const std::vector<io::StoredTensor>& copies);

/// Collective. Loads each parameter that `weights` has in the right shape, and returns the names of
/// the others.
std::vector<std::string> load_weights(const Weights& weights, model::Stage& stage);

}  // namespace proa::convert
