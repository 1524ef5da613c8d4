# A student with the parameters of multi30k.yaml's model, but only one decoder layer:
#   proa distill nemo_experiments/multi30k inputs/multi30k-student.yaml
defaults: [multi30k-short, _self_]
name: multi30k-student
trainer:
  max_steps: 1400
model:
  micro_batch_size: 256
  global_batch_size: 256
  encoder:
    num_layers: 8
  decoder:
    num_layers: 1
  distillation:
    teacher: ???
    beam_size: 5
    decoded_share: 0.6
    token_weight: 0.6
