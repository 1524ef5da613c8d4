// A foreign model's tensors, matched to our parameters.
#pragma once

#include <functional>
#include <set>

#include "io/tensor_file.hpp"
#include "model/stage.hpp"

namespace proa::convert {

struct Weight {
  /// The source's name for it.
  std::string origin;
  std::vector<Index> shape;
  /// All of it, whatever the source's layout.
  std::function<std::vector<float>()> read;

  /// The same, but it throws at a value that is not finite.
  std::vector<float> finite_values() const;
};

/// By our names.
using Weights = std::map<std::string, Weight>;

/// Hands out a file's tensors, and notices those that nothing asked for.
class Claims {
 public:
  explicit Claims(const io::TensorFile& file) : file_(file) {}

  /// Those of `names`, all for one tensor, that the file has.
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

/// Collective. Sets the parameters that `weights` has in their shape, and returns the others'
/// names.
std::vector<std::string> load_weights(const Weights& weights, model::Stage& stage);

}  // namespace proa::convert
