# A perceiver encoder: 128 latents attend to a long input, so the work grows only linearly with it.
name: perceiver

trainer:
  max_steps: 200000
  val_check_interval: 2000
  precision: bf16

model:
  global_batch_size: 128
  micro_batch_size: 8
  seq_length: 2048
  encoder:
    arch: perceiver
    num_layers: 4  # blocks, each of one cross-attention layer and two self-attention layers
    num_self_attention_per_cross_attention: 2
    hidden_steps: 128
    hidden_size: 768
    num_attention_heads: 12
  decoder:
    num_layers: 6
    hidden_size: 768
    num_attention_heads: 12
  tokenizer:
    model: ???
    num_sentinel_tokens: 200
  data:
    data_prefix: ???
    seq_length_dec: 512
  optim:
    lr: 2.0e-4
    weight_decay: 0.01
    sched:
      name: CosineAnnealing
      warmup_ratio: 0.02
      min_lr: 1.0e-5
