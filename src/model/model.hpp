#pragma once

#include <memory>
#include <vector>

#include "model/blocks/block.hpp"
#include "model/parameters/parameter_set.hpp"
#include "model/spec/model_spec.hpp"

namespace proa::model {

/// The whole model as a flat list of blocks. Building it allocates no tensor, so every rank builds
/// all of it, and so does `proa plan`.
class Model {
 public:
  /// `tensor` is the tensor-parallel rank whose shards the parameters describe.
  Model(const ModelSpec& spec, EmbeddingRows vocabulary, parallel::Position tensor = {});
  Model(const ModelConfig& config, EmbeddingRows vocabulary, parallel::Position tensor = {})
      : Model(resolve_model(config), vocabulary, tensor) {}

  const ModelConfig& config() const { return config_; }
  EmbeddingRows vocabulary() const { return vocabulary_; }
  ParameterSet& parameters() { return parameters_; }
  const ParameterSet& parameters() const { return parameters_; }

  Index size() const { return std::ssize(blocks_); }
  const Block& block(Index index) const { return *blocks_[index]; }
  /// What enters a block. Nothing enters the first, or leaves the last: `index` may be `size()`.
  const Boundary& boundary(Index index) const { return boundaries_[index]; }
  /// The decoder's first block.
  Index decoder_start() const { return decoder_start_; }

  /// Cuts a stage's blocks into those that backward computes again together, and single others.
  struct Run {
    Range blocks;
    bool recomputed = false;
  };
  std::vector<Run> runs(Range stage) const;

  Lengths lengths(Index source, Index target) const {
    return {source, config_.encoder.latents, target};
  }
  Cost cost(Range blocks, const Lengths& lengths) const;
  /// Of forward and backward for one sample: six times the forward multiply-adds.
  double flops(const Lengths& lengths) const {
    return 6 * cost({0, size()}, lengths).multiply_adds;
  }

 private:
  template <class Kind, class... Arguments>
  void add(Arguments&&... arguments);
  /// The memory stops travelling with the stream after its last reader.
  void add_layer(const LayerSpec& layer, bool is_last_reader);
  void add_transformer(const StackConfig& stack, const std::vector<LayerSpec>& layers, Side side);
  void add_perceiver(const StackConfig& stack, const std::vector<LayerSpec>& layers);

  ModelConfig config_;
  EmbeddingRows vocabulary_;
  ParameterSet parameters_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Boundary> boundaries_;
  /// For each block, the number of its layer in the whole model; -1 if it is in none.
  std::vector<Index> layers_;
  Index layer_count_ = 0;
  /// While building: what leaves the blocks so far.
  Boundary crossing_;
  Index decoder_start_ = 0;
};

}  // namespace proa::model
