# One layer a side at the widths of mT5-3B.
defaults: [t5-small, _self_]
name: mt5-3b-slice
bench:
  vocab_size: 8192
model:
  encoder: &stack
    num_layers: 1
    hidden_size: 2048
    ffn_hidden_size: 5120
    num_attention_heads: 32
    activation: geglu
  decoder: *stack
