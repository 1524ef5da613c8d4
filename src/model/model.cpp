#include "model/model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "model/attention_layer.hpp"
#include "model/droppable.hpp"
#include "model/encoder_heads.hpp"
#include "model/perceiver.hpp"
#include "model/sublayer.hpp"
#include "model/vocabulary.hpp"

namespace proa {

template <class Kind, class... Arguments>
void Model::add(Arguments&&... arguments) {
  parameters_.enter_block(size());
  boundaries_.push_back(crossing_);
  layers_.push_back(-1);
  blocks_.push_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...));
}

Model::Model(ModelConfig config, EmbeddingRows vocabulary, Position tensor)
    : config_(std::move(config)), vocabulary_(vocabulary), parameters_(tensor) {
  const StackConfig &encoder = config_.encoder, &decoder = config_.decoder;
  for (const Index rows : {vocabulary.encoder, vocabulary.decoder()})
    if (rows < tensor.size || rows > (Index{1} << 24))
      throw InputError(
          "the embedding has {} rows; it needs one for each tensor rank, and at most "
          "16,777,216",
          rows);

  add<Embedding>(parameters_, config_, encoder, vocabulary.encoder, Side::source);
  crossing_.hidden = {Side::source, encoder.hidden};
  if (encoder.architecture == Architecture::perceiver)
    add_perceiver(encoder);
  else
    add_transformer(encoder, Side::source);

  decoder_start_ = size();
  if (config_.encoder_only) {
    add<EncoderHeadsBlock>(parameters_, config_, vocabulary);
  } else {
    add<Embedding>(parameters_, config_, decoder, vocabulary.decoder(), Side::target);
    crossing_ = {.hidden = {{Side::target, decoder.hidden}}, .memory = crossing_.hidden};
    add_transformer(decoder, Side::target);
    add<Head>(parameters_, config_, vocabulary);
  }
  boundaries_.emplace_back();
}

void Model::add_layer(const LayerSite& layer, bool reads_memory, bool last_reader) {
  const auto site = [&](const char* part) {
    LayerSite inner = layer;
    inner.name += part;
    return inner;
  };
  add<Sublayer<AttentionLayer>>(parameters_, site("/self_attention"),
                                layer.side == Side::target ? Attends::earlier : Attends::all);
  if (reads_memory)
    add<Sublayer<AttentionLayer>>(parameters_, site("/cross_attention"), Attends::memory,
                                  crossing_.memory.value());
  if (last_reader) crossing_.memory.reset();
  add<Sublayer<Mlp>>(parameters_, site("/mlp"));
  std::ranges::fill(std::span(layers_).last(reads_memory ? 3 : 2), layer_count_++);
  if (!config_.layer_drop.on) return;
  for (std::unique_ptr<Block>& sublayer : std::span(blocks_).last(2))
    sublayer =
        std::make_unique<Droppable>(std::move(sublayer), layer.number - 1, layer.stack.layers);
}

void Model::add_transformer(const StackConfig& stack, Side side) {
  for (Index layer = 0; layer < stack.layers; ++layer)
    add_layer({config_, stack, fmt::format("{}/layers/{}", stack.name, layer), layer + 1, side},
              side == Side::target, layer + 1 == stack.layers);
  if (stack.block_type != BlockType::post_ln) add<FinalNorm>(parameters_, config_, stack, side);
}

void Model::add_perceiver(const StackConfig& stack) {
  add<Latents>(parameters_, stack);
  const StreamShape latents{Side::latent, stack.hidden};
  crossing_ = {.hidden = latents, .memory = crossing_.hidden, .shortcut = latents};
  for (Index block = 0; block < stack.layers; ++block) {
    const std::string name = fmt::format("{}/blocks/{}", stack.name, block);
    add_layer({config_, stack, name + "/cross_layer", 1, Side::latent}, true,
              block + 1 == stack.layers);
    for (Index layer = 0; layer < stack.self_layers_per_block; ++layer)
      add_layer({config_, stack, fmt::format("{}/layers/{}", name, layer), 1, Side::latent}, false,
                false);
    add<Shortcut>(name + "/shortcut");
  }
  crossing_.shortcut.reset();
  add<FinalNorm>(parameters_, config_, stack, Side::latent);
}

std::vector<Model::Run> Model::runs(Range stage) const {
  std::vector<Run> found;
  Index first_layer = -1, last_group = -1;
  for (Index block = stage.first; block < stage.end(); ++block) {
    const RecomputeConfig& recompute =
        (block < decoder_start_ ? config_.encoder : config_.decoder).recompute;
    if (first_layer < 0 || block == decoder_start_) first_layer = layers_[block];
    Index group = -1;
    if (const Index layer = layers_[block] - first_layer;
        layers_[block] >= 0 && recompute.whole_layers() && recompute.layers > 0)
      group = recompute.method != RecomputeConfig::Method::block
                  ? layer / recompute.layers
                  : (layer < recompute.layers ? layer : -1);
    if (group < 0 || group != last_group) found.push_back({{block, 0}, group >= 0});
    ++found.back().blocks.count;
    last_group = group;
  }
  return found;
}

Cost Model::cost(Range blocks, const Lengths& lengths) const {
  Cost total;
  for (Index index = blocks.first; index < blocks.end(); ++index)
    total = total + block(index).cost(lengths);
  return total;
}

}  // namespace proa
