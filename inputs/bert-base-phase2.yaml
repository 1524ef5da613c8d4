# The second phase. DeepSpeed gives none for this size, so it is BERT-large's.
defaults: [bert-large-phase2, _self_]
name: bert-base-phase2
model:
  restore_from_path: nemo_experiments/bert-base
  encoder: {num_layers: 12, hidden_size: 768, num_attention_heads: 12}
