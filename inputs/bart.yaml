# BART's base shapes, with NeMo's BART objective: spans are masked or deleted, and the target is
# the whole text. `proa plan` takes this deck; `proa train` does not have the objective yet.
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
    dataset_type: bart
    seq_length_dec: ${model.seq_length}
    masked_lm_prob: 0.3
  optim:
    lr: 2.0e-4
    weight_decay: 0.01
    sched:
      name: WarmupAnnealing
      warmup_steps: 10000
