# T5-base, for one GPU.
defaults: [t5-small, _self_]
name: t5-base
trainer:
  precision: bf16
model:
  micro_batch_size: 32
  global_batch_size: 32
  encoder: &stack
    num_layers: 12
    hidden_size: 768
    ffn_hidden_size: 3072
    num_attention_heads: 12
  decoder: *stack
