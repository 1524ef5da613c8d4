# Fine-tunes T5 to sum up a paper's abstract in one sentence, on SciTLDR as it is published:
#
#   proa train inputs/summarize.yaml model.restore_from_path=t5-small \
#     model.data.train_ds.file_name=train.jsonl model.data.validation_ds.file_name=dev.jsonl
name: summarize
trainer:
  max_epochs: 1
  val_check_interval: 1.0  # every epoch
exp_manager:
  checkpoint_callback_params: {monitor: val_rougeL, mode: max, save_top_k: 1, save_last_n: 1}
model:
  restore_from_path: ???
  global_batch_size: 8
  micro_batch_size: 8
  rouge_stemmer: true
  generation: {max_new_tokens: 48, no_repeat_ngram_size: 3}
  data:
    train_ds:
      file_name: ???
      src_field: source  # a list of sentences, which are joined
      tgt_field: target  # a list of summaries: the first is learned, and all are references
      src_prefix: "summarize: "
      max_seq_length: 256
      max_tgt_seq_length: 64
      overlong: truncate
    validation_ds:
      file_name: ???
  optim:
    lr: 3.0e-4
    weight_decay: 0
    sched: {name: WarmupAnnealing, warmup_steps: 0}
