# One GLUE task, for BERT with its own head or for T5 as text to text:
#
#   proa train inputs/glue.yaml model.restore_from_path=bert-base-uncased \
#     model.data.train_ds.task_name=mrpc model.data.train_ds.file_path=glue/MRPC
name: glue-${model.data.train_ds.task_name}
trainer:
  max_epochs: 3
  val_check_interval: 1.0  # every epoch
exp_manager:
  checkpoint_callback_params: {monitor: val_score, mode: max, save_top_k: 1, save_last_n: 1}
model:
  restore_from_path: ???
  global_batch_size: 32
  micro_batch_size: 32
  data:
    train_ds:
      task_name: mrpc
      file_path: ???  # the folder of the task's files
      max_seq_length: 128
    validation_ds:
      file_path: ${model.data.train_ds.file_path}
    test_ds:
      file_path: ${model.data.train_ds.file_path}
  optim:
    lr: 5.0e-5  # for T5, 3.0e-4
    weight_decay: 0.01
    sched: {name: WarmupAnnealing, warmup_ratio: 0.1}
