# Teaches a published model to write Yoruba, whose letters its vocabulary lacks, from MAFAND:
#
#   proa train inputs/new-language.yaml model.restore_from_path=t5-small \
#     model.data.train_ds.file_name=train.json model.data.validation_ds.file_name=dev.json
name: new-language
trainer:
  max_epochs: 3
  val_check_interval: 1.0  # every epoch
exp_manager:
  checkpoint_callback_params: {monitor: val_chrf, mode: max, save_top_k: 1, save_last_n: 1}
model:
  restore_from_path: ???
  global_batch_size: 16
  micro_batch_size: 16
  tokenizer: {extend: true}  # adds the characters and pieces that the training text needs
  generation: {max_new_tokens: 96, no_repeat_ngram_size: 3}
  data:
    train_ds:
      file_name: ???
      src_field: translation.en
      tgt_field: translation.yor
      src_prefix: "translate English to Yoruba: "
      max_seq_length: 96
    validation_ds:
      file_name: ???
  optim:
    # T5's embeddings are large numbers. Adafactor scales its steps to match, so new rows learn fast.
    name: adafactor
    lr: 1.0e-2
    weight_decay: 0
    sched: {name: WarmupAnnealing, warmup_ratio: 0.05}
