#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernels/matmul.hpp"
#include "parallel/machine.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa {

/// Which axis is cut over the tensor ranks. With `none`, each has a copy.
enum class Split { none, rows, columns };

struct Initial {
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
  Initial initial;
  bool decays = true;
};

struct Parameter {
  /// The part of a slice that this rank updates. The tensors are absent if that is none.
  struct Own {
    ShardedTensor weight;
    /// Of the whole global batch, once the gradients are reduced.
    Tensor gradient;
    /// Its part of a 16-bit `ParameterBuffer::working`, unless that is refreshed afterwards.
    Tensor narrow_weight;
  };

  ParameterSpec spec;
  ShardedTensor weight;
  Tensor gradient;
  Own own;
  /// Whether the data ranks share its rows between them.
  bool sharded = false;
  /// The stages that hold it.
  Communicator holders;
};

/// Parameters that lie one after another and are used as one: query, key and value, or the halves
/// of a gate. Most buffers hold a single parameter. The tensors are absent on other stages.
struct ParameterBuffer {
  std::vector<Parameter> parts;
  Tensor value, gradient;
  /// The value in the precision of matrix products, for a linear layer's weight or bias.
  Tensor working;
  bool multiplies = false;
  bool is_linear_bias = false;
  /// Whether each tensor rank's gradient is of its own tokens only.
  bool sees_some_tokens = false;
  /// The blocks that use it. On several stages, its gradient is summed over them.
  std::set<Index> blocks;
  /// The gradient counts as zero, whatever it holds. A step's first product then needs no zero
  /// fill.
  mutable bool gradient_is_stale = false;

  /// How a product goes into the gradient.
  Write next_write() const {
    return std::exchange(gradient_is_stale, false) ? Write::replace : Write::add;
  }
  /// For anything else that adds to the gradient of a buffer that multiplies.
  const Tensor& settled_gradient(const Device& device) const;

  /// The large matrices, which are reduced one by one and may be sharded.
  bool is_large() const { return multiplies || parts.front().spec.split == Split::rows; }
  const ShardedTensor& slice() const { return parts.front().weight; }
  Index slice_size() const { return slice().slice_size() * std::ssize(parts); }
  Index whole_size() const { return slice().whole_size() * std::ssize(parts); }
};

/// Every parameter of the model. All ranks declare all of them, which costs no memory, and each
/// then allocates those of its stage.
class ParameterSet {
 public:
  explicit ParameterSet(Position tensor) : tensor_(tensor) {}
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

  /// `stages` gives the blocks of each stage. With `sharded`, data ranks share the updates.
  void allocate(const Grid& grid, const std::vector<Range>& stages, Element precision,
                bool sharded = false);
  void initialize(const Device& device, Index seed);
  /// Brings the working copies up to date after the weights have changed.
  void refresh(const Device& device);

  void clear_gradients(const Device& device);
  /// Starts to sum, over the data ranks, the large gradients that no block before `block` adds to.
  void start_reducing(const Grid& grid, Index block);
  /// Completes the gradients that this rank updates by. All their copies then hold the same bits.
  void reduce_gradients(const Grid& grid);
  /// After an update: gives every data rank the rows that the others have changed.
  void gather_weights(const Grid& grid);

  const std::deque<ParameterBuffer>& buffers() const { return buffers_; }
  /// In the order of declaration, those of other stages included.
  const std::vector<Parameter*>& all() const { return all_; }
  /// Those that this rank holds.
  std::vector<Parameter*> held() const;
  std::vector<ShardedTensor> weights() const;
  Index whole_size() const;

 private:
  /// A large buffer, with the filler rows that make it divide among the data ranks.
  struct Large {
    ParameterBuffer* buffer;
    Tensor value, gradient;
    /// What this rank updates by; absent if that is only filler.
    Tensor own_gradient;
    Index first_block;
  };

  void place(const Grid& grid, const std::vector<ParameterBuffer*>& held, Element precision);
  void assign_rows(const Grid& grid, Large& large) const;

  Position tensor_;
  Index block_ = 0;
  std::deque<ParameterBuffer> buffers_;
  std::map<std::string, ParameterBuffer*> by_name_;
  std::vector<Parameter*> all_;
  bool sharded_ = false;
  /// The gradients that are not large lie in one run. It starts with the unsplit ones, and these
  /// with those that see only some tokens.
  Tensor small_gradients_, unsplit_gradients_, partial_gradients_;
  /// In the order in which backward finishes them.
  std::vector<Large> large_;
  /// Beside the first of `large_`.
  std::vector<Request> reductions_;
};

/// The sum of the squares of each tensor's elements; zero for an absent one.
std::vector<double> square_sums(const Device& device, const std::vector<Tensor>& tensors);

}  // namespace proa
