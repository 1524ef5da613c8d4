# A student with one decoder layer, for the teacher of multi30k.yaml:
#   proa distill nemo_experiments/multi30k inputs/multi30k-student.yaml
defaults: [multi30k-short, _self_]
name: multi30k-student
model:
  decoder:
    num_layers: 1
  distillation:
    teacher: ???
