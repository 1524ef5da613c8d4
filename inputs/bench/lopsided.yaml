# Twelve layers against two: nine tenths of the work is the encoder's.
defaults: [t5-small, _self_]
name: lopsided
bench:
  vocab_size: 4096
model:
  micro_batch_size: 1
  global_batch_size: 16
  seq_length: 256
  encoder: &stack {num_layers: 12, hidden_size: 256, ffn_hidden_size: 1024, num_attention_heads: 4}
  decoder: {<<: *stack, num_layers: 2}
  data: {seq_length: 256, seq_length_dec: 64}
