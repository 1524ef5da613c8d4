# One model from English into German, French and Czech. MULTI30K names the folder of that corpus.
defaults: [multi30k-short, _self_]
name: multi30k-languages
text: ${oc.env:MULTI30K,multi30k}
trainer:
  max_steps: 2000
  val_check_interval: 2000
model:
  multilingual: true
  tgt_language: [de, fr, cs]
  train_ds:
    src_file_name: ["${text}/train.en.gz", "${text}/train.en.gz", "${text}/train.en.gz"]
    tgt_file_name: ["${text}/train.de.gz", "${text}/train.fr.gz", "${text}/train.cs.gz"]
  validation_ds:
    src_file_name: ["${text}/val.en.gz", "${text}/val.en.gz", "${text}/val.en.gz"]
    tgt_file_name: ["${text}/val.de.gz", "${text}/val.fr.gz", "${text}/val.cs.gz"]
