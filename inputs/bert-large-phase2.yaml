# The second phase, of 512 tokens. restore_from_path names the first phase's run.
defaults: [bert-large, _self_]
name: bert-large-phase2
model:
  restore_from_path: nemo_experiments/bert-large
  global_batch_size: 32768
  micro_batch_size: 16
  seq_length: 512
  optim:
    lr: 0.002
    sched: {warmup_ratio: 0.02, decay_steps: 150, lr_offset: 0}
