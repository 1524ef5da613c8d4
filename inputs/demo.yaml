# `make demo`: a deep encoder and a shallow decoder, small enough to learn in minutes on a CPU.
name: demo
text: runs/demo/text  # a variable of this deck's own

trainer:
  max_steps: 4000
  val_check_interval: 1000

model:
  global_batch_size: 96
  micro_batch_size: 48
  seq_length: 128
  label_smoothing: 0.1
  encoder: &stack
    num_layers: 4
    hidden_size: 128
    num_attention_heads: 4
    init_method_std: 0.05
    hidden_dropout: 0.1
    attention_dropout: 0.0
  decoder:
    <<: *stack
    num_layers: 2
  encoder_tokenizer:
    vocab_size: 2000  # no model is named, so one is trained
  train_ds:
    src_file_name: ${text}/train.src
    tgt_file_name: ${text}/train.tgt
  validation_ds:
    src_file_name: ${text}/validation.src
    tgt_file_name: ${text}/validation.tgt
  optim:
    lr: 3.0e-3
    betas: [0.9, 0.98]
    sched:
      name: WarmupAnnealing
      warmup_ratio: 0.1

exp_manager:
  checkpoint_callback_params:
    monitor: val_bleu
    save_top_k: 1
