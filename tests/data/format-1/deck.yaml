# Written by proa at every launch of this run. Ranks: 1
name: format-1
trainer:
  max_steps: 60
  max_epochs: -1
  stop_at_step: 0
  max_time: null
  end_margin: 180.0
  stall_timeout: 1800.0
  val_check_interval: 30
  limit_val_batches: 1
  log_every_n_steps: 10
  gradient_clip_val: 1.0
  accumulate_grad_batches: 1
  precision: "32"
exp_manager:
  explicit_log_dir: runs/format-1
  exp_dir: nemo_experiments
  name: null
  resume_if_exists: true
  resume_ignore_no_checkpoint: true
  create_checkpoint_callback: true
  snapshot_every_n_steps: 0
  checkpoint_callback_params:
    monitor: val_loss
    mode: min
    save_top_k: 10
    save_last_n: 3
    every_n_train_steps: 0
    train_time_interval: 00:00:30:00
model:
  global_batch_size: 8
  micro_batch_size: 32
  tensor_model_parallel_size: 1
  pipeline_model_parallel_size: 1
  pipeline_cuts: null
  resume_from_checkpoint: null
  encoder:
    arch: transformer
    num_layers: 1
    hidden_size: 16
    ffn_hidden_size: 16
    num_attention_heads: 2
    kv_channels: 8
    transformer_block_type: pre_ln
    normalization: layernorm
    layernorm_epsilon: 1.0e-05
    bias: true
    headscale: false
    activation: gelu
    bias_activation_fusion: true
    openai_gelu: false
    position_embedding_type: learned_absolute
    normalize_attention_scores: true
    init_method_std: 0.1
    hidden_dropout: 0.1
    attention_dropout: 0.1
    ffn_dropout: 0.0
    megatron_legacy: false
  decoder:
    arch: transformer
    num_layers: 1
    hidden_size: 16
    ffn_hidden_size: 16
    num_attention_heads: 2
    kv_channels: 8
    transformer_block_type: pre_ln
    normalization: layernorm
    layernorm_epsilon: 1.0e-05
    bias: true
    headscale: false
    activation: gelu
    bias_activation_fusion: true
    openai_gelu: false
    position_embedding_type: learned_absolute
    normalize_attention_scores: true
    init_method_std: 0.1
    hidden_dropout: 0.1
    attention_dropout: 0.1
    ffn_dropout: 0.0
    megatron_legacy: false
  seq_length: 32
  max_position_embeddings: 32
  make_vocab_size_divisible_by: 1
  share_token_embeddings: true
  share_decoder_tokens_head_embeddings: true
  tokens_head_bias: true
  embedding_init_method_std: 0.1
  embedding_dropout: 0.1
  label_smoothing: 0.0
  seed: 1234
  max_generation_delta: 2
  optim:
    name: fused_adam
    lr: 0.02
    weight_decay: 0.0
    betas: [0.9, 0.999]
    eps: 1.0e-08
    sched:
      name: WarmupPolicy
      min_lr: 0.0
      warmup_steps: null
      warmup_ratio: null
  train_ds:
    src_file_name:
      - tests/data/train.en
    tgt_file_name:
      - tests/data/train.de
    max_seq_length: 32
    shuffle: true
    reverse_lang_direction: false
  validation_ds:
    src_file_name:
      - tests/data/train.en
    tgt_file_name:
      - tests/data/train.de
    max_seq_length: 32
  encoder_tokenizer:
    model: tests/data/tiny.model
  decoder_tokenizer:
    model: tests/data/tiny.model
  src_language: null
  tgt_language: null
compute:
  fast_matmul: true
  fused_attention: true
  check_kernels: false
bench:
  vocab_size: 32128
  steps: 5
  warmup_steps: 2
