# The shapes and the blend of NVIDIA's NeMo Megatron-mT5 3B: 24 languages of mC4, on 160 GPUs.
# Its layers are NeMo's stock ones, with learned positions, and not those of Google's mT5.
name: mt5-3b
corpora: corpora/mc4  # holds ja.bin, ja.idx and so on

trainer:
  max_steps: 1000000
  val_check_interval: 2000
  precision: bf16

model:
  global_batch_size: 1920
  micro_batch_size: 24
  tensor_model_parallel_size: 2
  seq_length: 512
  encoder: &stack
    num_layers: 24
    hidden_size: 2048
    ffn_hidden_size: 5120
    num_attention_heads: 32
    activation: geglu
    bias_activation_fusion: false  # the exact GELU
    init_method_std: 0.015
  decoder: *stack
  tokenizer:
    model: ???  # mT5's SentencePiece model, which gives 250,112 rows
  data:
    splits_string: 99892,99,9
    seq_length_dec: 128
    data_prefix: [
      0.156199, "${corpora}/ru", 0.110217, "${corpora}/es", 0.094469, "${corpora}/de",
      0.088899, "${corpora}/fr", 0.064717, "${corpora}/en", 0.056224, "${corpora}/ja",
      0.055394, "${corpora}/it", 0.051519, "${corpora}/pt", 0.047618, "${corpora}/pl",
      0.031769, "${corpora}/nl", 0.028565, "${corpora}/cs", 0.025119, "${corpora}/ro",
      0.022698, "${corpora}/sv", 0.021716, "${corpora}/el", 0.020470, "${corpora}/hu",
      0.020264, "${corpora}/zh", 0.016761, "${corpora}/da", 0.015717, "${corpora}/no",
      0.015286, "${corpora}/ko", 0.015036, "${corpora}/fi", 0.014667, "${corpora}/hi",
      0.011884, "${corpora}/sk", 0.008662, "${corpora}/lt", 0.006129, "${corpora}/lv"]
  optim:
    lr: 1.0e-4
    weight_decay: 0.01
    sched:
      name: WarmupAnnealing
      warmup_ratio: 0.01
      min_lr: 1.0e-5
