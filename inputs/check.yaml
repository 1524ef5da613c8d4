# A few seconds of training on the tests' text, to check an installation. Run it from the project's root.
name: check
trainer: {precision: bf16, max_steps: 40, log_every_n_steps: 1, val_check_interval: 40, limit_val_batches: 1}
model:
  global_batch_size: 16
  micro_batch_size: 16
  seq_length: 96
  encoder: &stack
    num_layers: 2
    hidden_size: 128
    ffn_hidden_size: 256
    num_attention_heads: 2
    position_embedding_type: relative
    apply_query_key_layer_scaling: false
  decoder: *stack
  encoder_tokenizer: {model: tests/data/tiny.model}
  train_ds: &text {src_file_name: tests/data/train.en, tgt_file_name: tests/data/train.de}
  validation_ds: *text
  optim: {lr: 0.002}
