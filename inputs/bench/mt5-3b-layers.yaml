# Four layers a side at the widths of mT5-3B, for one GPU.
defaults: [mt5-3b-slice, _self_]
name: mt5-3b-layers
trainer:
  precision: bf16
bench:
  vocab_size: 32128
model:
  micro_batch_size: 32
  global_batch_size: 32
  encoder: {num_layers: 4}
  decoder: {num_layers: 4}
