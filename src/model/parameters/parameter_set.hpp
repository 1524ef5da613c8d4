#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernels/ops/matmul.hpp"
#include "parallel/compute_context.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa::model {

/// Which axis is cut over the tensor ranks. With `none`, each has a copy.
enum class Split { none, rows, columns };

struct Initializer {
  /// Normal if above zero; otherwise `values` if there are any; otherwise `constant`.
  double deviation = 0;
  float constant = 0;
  std::vector<float> values;
};

struct ParameterSpec {
  std::string name;
  /// Two sizes, or one for a vector, which counts as one row.
  std::vector<Index> shape;
  Split split = Split::none;
  Initializer initial;
  bool decays = true;
};

struct Parameter {
  /// The part of a slice that this rank updates. The tensors are absent if that is none.
  struct Own {
    parallel::ShardedTensor weight;
    /// Of the whole global batch, once the gradients are reduced.
    Tensor gradient;
    /// Its part of a 16-bit `ParameterBuffer::cast_value`, unless that is refreshed afterwards.
    Tensor cast_weight;
  };

  ParameterSpec spec;
  parallel::ShardedTensor weight;
  Tensor gradient;
  Own own;
  /// Whether the data ranks share its rows between them.
  bool sharded = false;
  /// The stages that hold it.
  parallel::Communicator holders;
};

/// Parameters that lie one after another and are used as one: query, key and value, or the halves
/// of a gate. Most buffers hold a single parameter. The tensors are absent on other stages.
struct ParameterBuffer {
  std::vector<Parameter> parts;
  Tensor value, gradient;
  /// The value in the precision of matrix products, for a linear layer's weight or bias.
  Tensor cast_value;
  bool is_matmul_weight = false;
  bool is_linear_bias = false;
  /// Whether each tensor rank's gradient is of its own tokens only.
  bool is_sequence_parallel = false;
  /// The blocks that use it. On several stages, its gradient is summed over them.
  std::set<Index> blocks;
  /// The gradient counts as zero, whatever it holds. A step's first product then needs no zero
  /// fill.
  mutable bool gradient_is_unwritten = false;

  /// How a product goes into the gradient.
  Write next_write() const {
    return std::exchange(gradient_is_unwritten, false) ? Write::replace : Write::add;
  }
  /// For anything else that adds to the gradient of a buffer that multiplies.
  const Tensor& gradient_to_add_to(const Device& device) const;

  /// The large matrices, which are reduced one by one and may be sharded.
  bool is_large() const { return is_matmul_weight || parts.front().spec.split == Split::rows; }
  const parallel::ShardedTensor& slice() const { return parts.front().weight; }
  Index slice_size() const { return slice().slice_size() * std::ssize(parts); }
  Index whole_size() const { return slice().whole_size() * std::ssize(parts); }
};

/// The registry of a model's parameters. It holds no memory, so every rank declares all of them.
/// A `WeightStore` then allocates those of the rank's stage, and `GradientBuffers` their gradients.
class ParameterSet {
 public:
  explicit ParameterSet(parallel::Position tensor) : tensor_(tensor) {}
  ParameterSet(const ParameterSet&) = delete;
  ParameterSet& operator=(const ParameterSet&) = delete;

  /// What is declared from now on belongs to this block.
  void enter_block(Index block) { block_ = block; }
  /// The parts have one shape. Declaring a name again ties the two uses to one buffer.
  ParameterBuffer& declare(const std::vector<ParameterSpec>& parts);
  ParameterBuffer& declare(const ParameterSpec& spec) { return declare(std::vector{spec}); }
  Index tensor_ranks() const { return tensor_.size; }
  /// This tensor rank's share of `count` things.
  Range share(Index count) const { return even_share(count, tensor_.size, tensor_.rank); }

  std::deque<ParameterBuffer>& buffers() { return buffers_; }
  const std::deque<ParameterBuffer>& buffers() const { return buffers_; }
  /// In the order of declaration, those of other stages included.
  const std::vector<Parameter*>& all() const { return all_; }
  /// Those that this rank holds.
  std::vector<Parameter*> held() const;
  std::vector<parallel::ShardedTensor> weights() const;
  Index whole_size() const;

 private:
  parallel::Position tensor_;
  Index block_ = 0;
  std::deque<ParameterBuffer> buffers_;
  std::map<std::string, ParameterBuffer*> by_name_;
  std::vector<Parameter*> all_;
};

/// The sum of the squares of each tensor's elements; zero for an absent one.
std::vector<double> square_sums(const Device& device, const std::vector<Tensor>& tensors);

}  // namespace proa::model
