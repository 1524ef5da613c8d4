// The deck, typed. An initialiser here is its key's default; keys_*.cpp give each key's name,
// meaning and limits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "deck/glue.hpp"
#include "kernels/activation.hpp"
#include "kernels/tensor.hpp"

namespace proa {

enum class Architecture { transformer, perceiver };
enum class BlockType { pre_ln, post_ln, normformer };
enum class Normalization { layernorm, rmsnorm, layernorm1p };
enum class Positions { learned, relative, alibi, kerple, sinusoidal, rotary };
enum class ActivationName { gelu, geglu, relu, reglu, swiglu, squared_relu, approx_gelu };

/// What backward computes again, so that forward need not keep it.
struct RecomputeConfig {
  enum class Granularity { none, selective, full };
  enum class Method { none, uniform, block };

  Granularity granularity = Granularity::none;
  Method method = Method::none;
  Index layers = 1;

  bool selective() const { return granularity == Granularity::selective; }
  /// Before NeMo had a granularity, a method alone asked for it.
  bool whole_layers() const {
    return !selective() && (granularity == Granularity::full || method != Method::none);
  }
};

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
  bool layer_scaling = true;
  bool normalize_scores = true;
  bool legacy_row_order = false;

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

/// The rows of the word tables.
struct EmbeddingRows {
  EmbeddingRows(Index first = 0, Index second = 0) : encoder(first), own_decoder(second) {}

  Index decoder() const { return own_decoder > 0 ? own_decoder : encoder; }

  Index encoder;
  /// Zero unless the decoder has both a tokenizer and a table of its own.
  Index own_decoder;
};

/// What stands on an encoder that has no decoder.
struct EncoderHeads {
  bool masked_words = false;
  bool next_sentence = false;
  bool pooler = false;
  /// Classes, or 1 for regression, or 0 for no such head.
  Index labels = 0;
};

/// Progressive layer dropping.
struct LayerDropConfig {
  bool on = false;
  double floor = 0.5;
  double rate = 0.001;

  /// How far the last layers' chance to run has fallen after `finished` updates.
  double strength(Index finished) const;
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
  Index position_offset = 0;
  Index segments = 0;
  bool scale_output = false;
  EncoderHeads heads;
  LayerDropConfig layer_drop;
  std::string transformers_type;
  bool tie_head = true;
  bool head_bias = true;
  double embedding_deviation = 0;
  double embedding_dropout = 0;
  double label_smoothing = 0;
  Element precision = Element::f32;
  Index seed = 1234;
  bool sequence_parallel = false;
  /// In tokens; 0 leaves it to the vocabulary.
  Index loss_chunk = 0;

  /// What a stack's embedding adds to its tokens. With shared embeddings NeMo lets the encoder's
  /// type decide whether there is a learned table, and trained weights depend on that.
  bool learns_positions(const StackConfig& stack) const {
    return (share_positions ? encoder : stack).positions == Positions::learned;
  }
  /// The longest sequence that a stack has positions for.
  Index longest_sequence(const StackConfig& stack) const;
  /// `second_tokens` is the size of the decoder's own tokenizer, if it has one.
  EmbeddingRows embedding_rows(Index tokens, Index second_tokens = 0) const;
};

struct LayoutConfig {
  Index tensor = 1;
  Index pipeline = 1;
  Index split_rank = 0;
  std::vector<Index> cuts;
  Index micro_batch = 32;
  bool zero_bubble = false;
  bool shards_optimizer = true;
  /// In GiB a rank; 0 for none.
  double memory_limit = 0;
  /// Of a source and a target; empty if they are not known.
  std::vector<Index> mean_lengths;
};

enum class ScheduleName {
  constant,
  hold,
  linear,
  cosine,
  inverse_root,
  t5_inverse_root,
  polynomial,
  polynomial_hold,
  square,
  square_root,
  noam,
  noam_hold,
  exponential,
  bert_linear,
};

/// A stretch of a schedule, given in steps or as a share of the run.
struct Stretch {
  std::optional<Index> steps;
  std::optional<double> ratio;

  bool given() const { return steps || ratio; }
};

struct ScheduleConfig {
  ScheduleName name = ScheduleName::constant;
  double min_rate = 0;
  Stretch warmup, constant, hold;
  double power = 1;
  double decay_rate = 0.5;
  Index model_width = 0;
  Index decay_steps = 1000;
  double warmup_power = 1;
  double offset = 0;
};

enum class OptimizerName { adamw, lamb, adafactor };

struct OptimizerConfig {
  OptimizerName name = OptimizerName::adamw;
  double rate = 1e-4;
  std::vector<double> betas{0.9, 0.999};
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool bias_correction = true;
  double least_trust = 0.01;
  double most_trust = 10;
  double clip_threshold = 1;
  double decay_exponent = -0.8;
  bool scale_by_parameter = true;
  double gradient_limit = 1;
  ScheduleConfig schedule;
};

struct LossScaleConfig {
  double initial = 0x1p32;
  Index growth_interval = 1000;
  Index hysteresis = 2;
};

/// Lightning's way to give a size: 5 is a count, and 0.5 or 1.0 a fraction of the whole.
struct Amount {
  double value = 0;
  bool fraction = false;
};

struct TrainerConfig {
  Index max_steps = -1;
  Index max_epochs = -1;
  Index stop_at_step = 0;
  std::string max_time;
  Amount validation_interval{1000};
  Amount validation_batches, test_batches;
  Index log_interval = 10;
  Index accumulated_batches = 1;
  Index global_batch = 32;
  /// In seconds.
  double end_margin = 180, stall_timeout = 1800;

  /// `max_time` in seconds; infinite if it is not set.
  double time_limit() const;
};

/// A series of validation scores, and its better end.
struct Monitor {
  std::string series = "val_loss";
  bool higher_is_better = false;

  /// Lower is better.
  double badness(double value) const { return higher_is_better ? -value : value; }
};

struct EarlyStopping {
  bool on = false;
  Monitor monitor;
  Index patience = 10;
  double least_gain = 0.001;
};

struct RunConfig {
  std::string name = "proa";
  std::string folder_name;
  std::string explicit_folder;
  std::string parent_folder = "nemo_experiments";
  bool resume = true;
  bool may_start_afresh = true;
  bool write_checkpoints = true;
  Monitor monitor;
  EarlyStopping early_stopping;
  Index best_kept = 10;
  Index last_kept = 3;
  Index save_interval = 0, snapshot_interval = 0;
  std::string save_time = "00:00:30:00";
  std::string resume_from;

  double seconds_between_saves() const;
  /// Whether the same command goes on where this launch stops.
  bool can_continue() const { return write_checkpoints && resume; }
};

enum class TokenizerLibrary { sentencepiece, megatron, huggingface, yttm };

struct TokenizerConfig {
  /// Its place in the deck, for errors.
  std::string section = "model.tokenizer";
  TokenizerLibrary library = TokenizerLibrary::sentencepiece;
  std::string type, model, vocabulary_file, merge_file;
  Index sentinels = 100;
  bool sentinels_first = false;
  bool sentinels_reversed = false;
  /// For one that is trained.
  Index vocabulary = 8000;
  Index sample_size = -1;
  double coverage = 1;

  /// The main file; empty if the deck names none.
  std::string path() const;
};

struct WeightedPrefix {
  double weight = 1;
  std::string prefix;
};

/// One blend to be split, or with `separate` a blend for each use.
struct Blends {
  std::vector<WeightedPrefix> train, validation, test;
  bool separate = false;
};

struct SpanConfig {
  double rate = 0.15;
  Index longest_span = 10;
  std::optional<double> mean_span;
  bool geometric = true;
  bool favor_long = false;
  bool whole_words = false;
};

/// What UL2 has beside `SpanConfig`.
struct ExtremeConfig {
  double rate = 0.5;
  Index least_span = 32;
  double mean_span = 64;
  Index longest_span = 128;
  double pivot = 0.25;
  bool geometric_regular = true;
};

struct DenoisingConfig {
  double masking = 0, deletion = 0, infilling = 0, permutation = 0, rotation = 0;
  double mean_span = 3;
};

enum class ObjectiveName { t5, prefix_lm, ul2, bart, denoising, bert };

struct PretrainingConfig {
  Blends blends;
  std::string splits = "949,45,5";
  bool raw_text = false;
  Index header_lines = 0;
  bool documents_apart = true;
  ObjectiveName objective = ObjectiveName::t5;
  Index source_length = 0;
  Index target_length = 128;
  SpanConfig spans;
  double short_share = 0;
  double deleted_share = 0;
  Index most_masked = 80;
  ExtremeConfig extreme;
  DenoisingConfig denoising;
  TokenizerConfig tokenizer;

  bool joins_documents() const {
    return objective != ObjectiveName::bert &&
           (!documents_apart || objective == ObjectiveName::prefix_lm);
  }
  /// BERT: how many tokens of a sample are predicted.
  Index masked_count(Index length) const;
  /// Whether the target is the whole text, and the source has masks rather than sentinels.
  bool rebuilds_text() const {
    return objective == ObjectiveName::bart || objective == ObjectiveName::denoising;
  }
};

/// NeMo's `clean`: which pairs are dropped, beside those that are too long.
struct Cleaning {
  bool on = false;
  Index shortest = 1;
  Index most_difference = 512;
  double most_ratio = 512;
};

struct AlignedFiles {
  /// Its place in the deck, for errors.
  std::string section;
  std::vector<std::string> sources, targets;
  Index longest = 0;
  Cleaning cleaning;

  bool named() const { return !sources.empty() || !targets.empty(); }
};

enum class PairStorage { text_memmap, bin_memmap, text, tarred };
enum class PairSampling { temperature, given, round_robin };

struct TranslationConfig {
  AlignedFiles train{"model.train_ds"}, validation{"model.validation_ds"}, test{"model.test_ds"};
  PairStorage storage = PairStorage::text_memmap;
  std::optional<bool> asks_for_tars;
  std::vector<std::string> tar_metadata;
  /// A list for each corpus.
  std::vector<std::vector<std::string>> tar_files;
  std::optional<Index> batch_tokens;
  Index batches_per_step = 1;
  bool shuffle = true;
  bool reverse = false;
  Index train_global_batch = 0;

  PairSampling sampling = PairSampling::temperature;
  double temperature = 1;
  std::vector<double> probabilities;

  bool multilingual = false;
  /// One for all corpora, or one for each.
  std::vector<std::string> source_languages, target_languages;
  bool shared_tokenizer = true;
  TokenizerConfig source_tokenizer{"model.encoder_tokenizer"},
      target_tokenizer{"model.decoder_tokenizer"};

  /// Whether a step takes whole batches, rather than a number of sentences.
  bool batched() const { return storage == PairStorage::text || storage == PairStorage::tarred; }
  Index tokens_in_batch() const { return batch_tokens.value_or(512); }
  bool reads_tars() const {
    return storage == PairStorage::tarred && !(tar_metadata.empty() && tar_files.empty());
  }
  bool reads_text() const { return storage != PairStorage::bin_memmap && !reads_tars(); }
  /// Whether a source starts with the tag of its target's language.
  bool tags_languages() const { return multilingual && target_languages.size() > 1; }
  std::string source_language(std::size_t corpus) const;
  std::string target_language(std::size_t corpus) const;
};

struct MetricConfig {
  enum class Average { binary, macro, micro };

  Metric name = Metric::exact_match;
  Average average = Average::binary;
  bool labels_are_words = false;
  std::vector<std::string> class_words;
};

/// GLUE's or XNLI's tables if `task` is set, and otherwise aligned text.
struct ExampleFiles {
  AlignedFiles text;
  std::string task;
  std::vector<std::string> tables, names;
  Index longest_target = 0;
  MetricConfig metric;
  bool writes_predictions = false;
  std::string prediction_prefix;

  bool named() const { return !tables.empty() || text.named(); }
};

enum class PromptStyle { automatic, nemo, t5 };

struct FineTuningConfig {
  ExampleFiles train{{"model.data.train_ds"}}, validation{{"model.data.validation_ds"}},
      test{{"model.data.test_ds"}};
  bool shuffle = true;
  PromptStyle prompts = PromptStyle::automatic;
  std::vector<std::string> languages;
};

/// The model whose weights a run starts from.
struct PretrainedConfig {
  std::string path;
  /// Of NeMo's .ckpt folders.
  std::string file_name, settings_file;

  bool named() const { return !path.empty(); }
};

struct DecodingConfig {
  static constexpr Index widest_beam = 1024;

  Index beam = 1;
  double length_penalty = 0.6;
  Index margin = 20;
};

struct ComputeConfig {
  FastPaths fast_paths;
  bool through_host = false;
  bool check_kernels = false;
};

struct BenchConfig {
  Index vocabulary = 32128;
  Index steps = 5;
  Index warmup_steps = 2;
};

enum class TaskKind { pretraining, translation, fine_tuning };

struct Config {
  TaskKind task = TaskKind::pretraining;
  /// Whether the deck lacks `model.encoder` or `model.decoder`, as before NeMo 1.11.
  bool flat = false;
  ModelConfig model;
  LayoutConfig layout;
  ComputeConfig compute;
  OptimizerConfig optimizer;
  LossScaleConfig loss_scale;
  TrainerConfig trainer;
  RunConfig run;
  PretrainingConfig pretraining;
  TranslationConfig translation;
  FineTuningConfig fine_tuning;
  PretrainedConfig pretrained;
  std::string deepspeed_file;
  DecodingConfig decoding;
  BenchConfig bench;

  bool translates() const { return task == TaskKind::translation; }
  bool pretrains() const { return task == TaskKind::pretraining; }
  bool fine_tunes() const { return task == TaskKind::fine_tuning; }
  /// Whether NeMo would put bos and eos around a source.
  bool marks_sources() const {
    return translates() || (fine_tunes() && fine_tuning.train.task.empty());
  }
  const TokenizerConfig& tokenizer() const {
    return translates() ? translation.source_tokenizer : pretraining.tokenizer;
  }
  bool takes_batches() const { return translates() && translation.batched(); }
  /// What a step draws from the corpora: samples, or whole batches.
  Index draws_per_step() const {
    return takes_batches() ? translation.batches_per_step : trainer.global_batch;
  }
  /// The samples in a step, if all have the longest lengths.
  Index samples_per_step() const;
  /// The longest source and target of a training sample.
  Index source_length() const;
  Index target_length() const;
};

}  // namespace proa
