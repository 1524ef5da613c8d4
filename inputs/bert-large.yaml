# Pre-LN BERT-large, first phase: DeepSpeed's recipe of 128 tokens and LAMB. Prepare the corpus with
# its documents split into sentences, and pass the two ??? values on the command line.
name: bert-large
trainer:
  max_steps: 7500
  val_check_interval: 250
  precision: bf16
model:
  global_batch_size: 65536
  micro_batch_size: 64
  seq_length: 128
  max_position_embeddings: 512
  make_vocab_size_divisible_by: 8
  encoder:
    num_layers: 24
    hidden_size: 1024
    num_attention_heads: 16
    transformer_block_type: pre_ln
  tokenizer:
    library: megatron
    type: BertWordPieceLowerCase
    vocab_file: ???
  data:
    dataset_type: bert
    data_prefix: ???
    splits_string: 998,1,1
  optim:
    name: lamb
    lr: 0.011
    weight_decay: 0.01
    bias_correction: false
    min_coeff: 0.01
    max_coeff: 0.3
    sched:
      name: WarmupExponentialDecay
      warmup_ratio: 0.06
      warmup_power: 2
      decay_rate: 0.9
      decay_steps: 250
      lr_offset: 0.001
