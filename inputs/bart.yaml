# BART-base, with the paper's best noises: text infilling and sentence permutation. Prepare the
# corpus with --split-sentences. For NeMo's own BART objective, set dataset_type to bart.
name: bart-base

trainer:
  max_steps: 500000
  val_check_interval: 2000
  precision: bf16

model:
  global_batch_size: 256
  micro_batch_size: 16
  seq_length: 512
  encoder: &stack
    num_layers: 6
    hidden_size: 768
    num_attention_heads: 12
    transformer_block_type: post_ln
    bias_activation_fusion: false  # the exact GELU
  decoder: *stack
  tokenizer:
    model: ???
    num_sentinel_tokens: 0
  data:
    data_prefix: ???
    dataset_type: denoising
    denoising:
      text_infilling: 0.3
      sentence_permutation: 1.0
  optim:
    lr: 2.0e-4
    weight_decay: 0.01
    sched:
      name: WarmupAnnealing
      warmup_steps: 10000
