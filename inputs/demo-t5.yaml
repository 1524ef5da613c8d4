# `make demo-t5`: span corruption on a blend of two languages, in a few minutes on a CPU.
name: demo-t5
data: runs/demo-t5/data  # a variable of this deck's own

trainer:
  max_steps: 4000
  val_check_interval: 1000
  limit_val_batches: 8

model:
  global_batch_size: 64
  seq_length: 64
  share_decoder_tokens_head_embeddings: false
  embedding_init_method_std: 1.0  # also of the relative tables, so that heads attend sharply at once
  encoder: &stack
    num_layers: 4
    hidden_size: 128
    ffn_hidden_size: 384
    num_attention_heads: 4
    activation: geglu
    normalization: rmsnorm
    bias: false
    position_embedding_type: relative
    apply_query_key_layer_scaling: false
    init_method_std: 0.05
    hidden_dropout: 0.0
    attention_dropout: 0.0
  decoder:
    <<: *stack
    num_layers: 2
  tokenizer:
    model: ${data}/pieces.model
    num_sentinel_tokens: 16
  data:
    data_prefix: [0.6, "${data}/en", 0.4, "${data}/de"]
    splits_string: 98,2,0
    seq_length_dec: 32
    masked_lm_prob: 0.2
    mean_ngram_size: 1.5
  optim:
    lr: 2.0e-3
    betas: [0.9, 0.98]
    sched:
      name: WarmupAnnealing
      warmup_ratio: 0.1
