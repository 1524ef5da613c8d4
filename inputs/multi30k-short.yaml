# Multi30k, English to German, in minutes on a CPU. MULTI30K names the folder of its text.
name: multi30k-short
trainer:
  precision: 32
  max_steps: 1400
  val_check_interval: 700
  gradient_clip_val: 1.0
model:
  micro_batch_size: 128
  global_batch_size: 128
  seq_length: 128
  label_smoothing: 0.1
  embedding_init_method_std: 0.05
  embedding_dropout: 0.1
  src_language: en
  tgt_language: de
  encoder: &stack
    num_layers: 4
    hidden_size: 128
    ffn_hidden_size: 512
    num_attention_heads: 4
    position_embedding_type: rope
    init_method_std: 0.05
    hidden_dropout: 0.1
    attention_dropout: 0.0
  decoder:
    <<: *stack
    num_layers: 2
  shared_tokenizer: true
  encoder_tokenizer: &tokenizer  # trained on the training text, since no model is named
    library: sentencepiece
    vocab_size: 4000
  decoder_tokenizer: *tokenizer
  train_ds:
    dataset_type: text_memmap
    src_file_name: ${oc.env:MULTI30K,multi30k}/train.en.gz
    tgt_file_name: ${oc.env:MULTI30K,multi30k}/train.de.gz
    max_seq_length: 128
  validation_ds:
    src_file_name: ${oc.env:MULTI30K,multi30k}/val.en.gz
    tgt_file_name: ${oc.env:MULTI30K,multi30k}/val.de.gz
  optim:
    name: muon
    lr: 1.0e-2
    betas: [0.9, 0.98]
    weight_decay: 0.1
    sched:
      name: WarmupStableDecay
      warmup_ratio: 0.05
      cooldown_ratio: 0.6
      min_lr: 0.0
