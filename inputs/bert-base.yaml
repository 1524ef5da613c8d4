# Pre-LN BERT-base, first phase: DeepSpeed's recipe of Adam and progressive layer dropping.
defaults: [bert-large, _self_]
name: bert-base
trainer:
  max_steps: 200000
  val_check_interval: 2000
model:
  global_batch_size: 4096
  micro_batch_size: 16
  encoder: {num_layers: 12, hidden_size: 768, num_attention_heads: 12}
  progressive_layer_drop: {enabled: true, theta: 0.5, gamma: 0.001}
  optim:
    name: fused_adam
    lr: 0.001
    min_coeff: null
    max_coeff: null
    sched: {warmup_ratio: 0.02, warmup_power: 1, decay_rate: 0.99, decay_steps: 1000, lr_offset: 0}
