# The T5 deck, with UL2's mixture of short spans, extreme spans and prefixes.
defaults:
  - t5

name: ul2-base

model:
  encoder: &swiglu
    activation: swiglu
  decoder: *swiglu
  tokenizer:
    num_sentinel_tokens: 256  # extreme denoising masks half of 512 tokens
  data:
    dataset_type: ul2
    seq_length_dec: ${model.seq_length}
