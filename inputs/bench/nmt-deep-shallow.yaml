# A deep encoder and a shallow decoder, on many short sentences.
defaults: [t5-small, _self_]
name: nmt-deep-shallow
bench:
  vocab_size: 8192
model:
  micro_batch_size: 128
  global_batch_size: 128
  seq_length: 24
  encoder: &stack
    hidden_size: 256
    ffn_hidden_size: 1024
    num_attention_heads: 4
  decoder:
    <<: *stack
    num_layers: 2
  data:
    seq_length: 24
    seq_length_dec: 24
