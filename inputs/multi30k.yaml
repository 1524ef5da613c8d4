# Multi30k, English to German: the short recipe's shapes, trained for longer and regularised more.
defaults: [multi30k-short, _self_]
name: multi30k
trainer:
  max_steps: 6000
  val_check_interval: 2000
model:
  beam_size: 5
  len_pen: 1.0
  embedding_dropout: 0.15
  encoder: &stack
    position_embedding_type: rope
    hidden_dropout: 0.15
  decoder: *stack
  optim:
    lr: 5.0e-3
    weight_decay: 0.1
