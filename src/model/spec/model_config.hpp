// The settings of a model, as a deck or a published model gives them. model_spec.hpp resolves them
// into layers. An initialiser here is the default of the deck key that sets the field.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/ops/activation.hpp"
#include "kernels/ops/sinusoids.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa::model {

enum class Architecture { transformer, perceiver };
enum class BlockType { pre_ln, post_ln, normformer };
enum class Normalization { layernorm, rmsnorm, layernorm1p };
enum class Positions { learned, relative, alibi, kerple, sinusoidal, rotary };
enum class ActivationName { gelu, geglu, relu, reglu, swiglu, squared_relu, approx_gelu, silu };

/// Activation checkpointing: what backward recomputes, so that forward need not save it.
struct RecomputeConfig {
  enum class Granularity { none, selective, full };
  enum class Method { none, uniform, block };

  Granularity granularity = Granularity::none;
  Method method = Method::none;
  Index layers = 1;

  bool selective() const { return granularity == Granularity::selective; }
  /// Whether whole layers are recomputed. Older NeMo decks have no granularity, and ask for this by
  /// setting only the method.
  bool whole_layers() const {
    return !selective() && (granularity == Granularity::full || method != Method::none);
  }
};

/// The settings of one stack of layers: the encoder or the decoder.
struct StackConfig {
  std::string name;
  Architecture architecture = Architecture::transformer;
  Index layers = 12;
  Index hidden = 768;
  Index feed_forward = 0;
  Index heads = 12;
  Index head_size = 0;
  BlockType block_type = BlockType::pre_ln;
  Normalization normalization = Normalization::layernorm;
  double norm_epsilon = 1e-5;
  bool bias = true;
  bool head_scale = false;
  bool embedding_norm = false;
  bool final_dropout = false;
  Index inner_norm_groups = 1;

  ActivationName activation_name = ActivationName::gelu;
  bool fused_activation = true;
  bool openai_gelu = false;

  Positions positions = Positions::learned;
  Index buckets = 32;
  Index max_distance = 128;
  bool bias_self_attention_only = true;
  /// Whether each layer has a relative position bias of its own, as in UMT5.
  bool bias_per_layer = false;
  SinusoidStyle sinusoids = SinusoidStyle::original;
  /// NeMo's scaling of attention scores by the layer's number.
  bool layer_scaling = true;
  bool normalize_scores = true;
  /// Whether NeMo's weights for this stack have the older row order in their fused projections.
  bool legacy_row_order = false;

  /// For a perceiver: the number of latents, and of self-attention layers in each block.
  Index latents = 32;
  Index self_layers_per_block = 1;

  double init_deviation = 0.02;
  double hidden_dropout = 0.1;
  double attention_dropout = 0.1;
  double activation_dropout = 0;
  RecomputeConfig recompute;

  Activation activation() const;
  bool has_position_bias() const {
    return positions == Positions::relative || positions == Positions::alibi ||
           positions == Positions::kerple;
  }
};

/// The number of rows in the word embeddings, including padding.
struct EmbeddingRows {
  EmbeddingRows(Index first = 0, Index second = 0) : encoder(first), own_decoder(second) {}

  Index decoder() const { return own_decoder > 0 ? own_decoder : encoder; }

  Index encoder;
  /// Zero unless the decoder has both its own tokenizer and its own embedding.
  Index own_decoder;
};

/// The heads of an encoder-only model.
struct EncoderHeads {
  bool masked_words = false;
  bool next_sentence = false;
  bool pooler = false;
  /// The number of classes. It is 1 for regression, and 0 if there is no such head.
  Index labels = 0;
};

/// Progressive layer dropping.
struct LayerDropConfig {
  bool on = false;
  double floor = 0.5;
  double rate = 0.001;

  /// The value of `Pass::layer_drop` after `finished` updates. It rises from 0 toward 1 - floor.
  double strength(Index finished) const;
};

/// Token-level distillation.
struct TeacherLoss {
  /// The share of the loss that goes by the teacher's distribution rather than by the labels.
  double weight = 0;
  double temperature = 1;
};

struct ModelConfig {
  bool encoder_only = false;
  StackConfig encoder{.name = "encoder"};
  StackConfig decoder{.name = "decoder"};
  Index sequence_length = 512;
  Index max_positions = 0;
  Index vocabulary_multiple = 128;
  bool share_embeddings = true;
  bool share_positions = true;
  /// The number of unused rows at the start of the position embedding. BART has 2.
  Index position_offset = 0;
  Index segments = 0;
  /// Whether the head's input is divided by sqrt(hidden), as in the original T5.
  bool scale_output = false;
  EncoderHeads heads;
  LayerDropConfig layer_drop;
  /// Whether word vectors are multiplied by sqrt(hidden), as in the first Transformer.
  bool scale_embeddings = false;
  /// The name of each of the classifier's outputs. It may be empty.
  std::vector<std::string> label_names;
  /// The dropout before the classifier, if it is not the encoder's hidden dropout.
  std::optional<double> classifier_dropout;
  /// Patterns for the names of the parameters that training leaves as they are.
  std::vector<std::string> frozen;
  /// A row of the decoder's word embedding that gets no gradient. Marian starts its decoder from a
  /// row of zeros, and its own decoders assume that it stays so.
  std::optional<Index> frozen_row;
  std::string transformers_type;
  bool tie_head = true;
  bool head_bias = true;
  double embedding_deviation = 0;
  double embedding_dropout = 0;
  double label_smoothing = 0;
  double z_loss = 0;
  /// R-Drop's alpha. Zero turns it off.
  double r_drop = 0;
  TeacherLoss teacher_loss;
  DType precision = DType::f32;
  Index seed = 1234;
  bool sequence_parallel = false;
  /// The maximum number of tokens whose logits exist at once. With 0, the vocabulary's size
  /// decides.
  Index loss_chunk = 0;

  /// Whether a stack has a learned position embedding. If positions are shared, NeMo lets the
  /// encoder's type decide for both stacks, and trained weights depend on that.
  bool learns_positions(const StackConfig& stack) const {
    return (share_positions ? encoder : stack).positions == Positions::learned;
  }
  /// How many times each training sample passes through the model: twice under R-Drop.
  Index training_copies() const { return r_drop > 0 && !encoder_only ? 2 : 1; }
  /// The longest sequence that a stack has positions for.
  Index longest_sequence(const StackConfig& stack) const;
  /// Rounds the vocabulary sizes up to `vocabulary_multiple`. `second_tokens` is the size of the
  /// decoder's own tokenizer, if it has one.
  EmbeddingRows embedding_rows(Index tokens, Index second_tokens = 0) const;
};

}  // namespace proa::model
