# The short Multi30k recipe with learned positions and AdamW, which plain PyTorch can match.
defaults: [../multi30k-short, _self_]
name: multi30k-adamw
trainer:
  max_steps: 3000
  val_check_interval: 1000
model:
  encoder: &stack
    position_embedding_type: learned_absolute
  decoder: *stack
  optim:
    name: adamw
    lr: 3.0e-3
    weight_decay: 0.0
    sched:
      name: WarmupAnnealing
      warmup_ratio: 0.1
      cooldown_ratio: null
