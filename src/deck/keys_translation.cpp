// The keys of translation and fine-tuning: their data and tokenizers.
#include "deck/schema.hpp"

namespace proa {
namespace {

void declare_fine_tuning(const Section& model) {
  for (const char* name : {"data.train_ds", "data.validation_ds", "data.test_ds", "eval_languages"})
    model.planned(name, {}, "fine-tuning on GLUE, XNLI or aligned text");
}

void declare_aligned_files(const Section& keys, AlignedFiles& files, const Config& config) {
  keys.key("src_file_name", files.sources, "Translation: source text, a sentence on each line")
      .when_needed();
  keys.key("tgt_file_name", files.targets, "Its translation, line by line").when_needed();
  keys.key("max_seq_length", files.longest, "Longer sentences are cut; bos and eos count")
      .size()
      .at_least(3)
      .or_else("model.seq_length", [&] { return config.model.sequence_length; });
  keys.without_effect({"tokens_in_batch"}, "Batches are counted in sentences");
  keys.without_effect({"num_samples"}, "NeMo never reads it either");
  keys.without_effect({"drop_last"}, "No sentence is dropped to fill a batch");
  keys.without_effect({"pin_memory", "num_workers"}, "A matter of loading and caching in NeMo");
}

void declare_training_pairs(const Section& keys, Config& config) {
  TranslationConfig& data = config.translation;
  declare_aligned_files(keys, data.train, config);
  keys.key("shuffle", data.shuffle, "A new order in every epoch");
  keys.key("reverse_lang_direction", data.reverse, "Swap source and target in training");
  keys.key("global_batch_size", data.train_global_batch, "Must equal model.global_batch_size")
      .layout()
      .or_else("model.global_batch_size", [&] { return config.trainer.global_batch; });
  keys.without_effect({"micro_batch_size"}, "model.micro_batch_size decides");
  keys.without_effect({"sampler"}, "shuffle decides");
  keys.planned("dataset_type", {"text_memmap"}, "batches by tokens, tarred and binary pairs");
  keys.planned("use_tarred_dataset", {"false"}, "tarred pairs");
  keys.without_effect(
      {"clean", "tar_file_prefix", "tar_files", "metadata_file", "lines_per_dataset_fragment",
       "num_batches_per_tarfile", "tar_shuffle_n", "shard_strategy", "n_preproc_jobs"},
      "Belongs to other dataset types");
  keys.planned("concat_sampling_probabilities", {}, "weighting several pairs of files");
  keys.without_effect({"concat_sampling_technique", "concat_sampling_temperature"},
                      "Several pairs of files are read as one");
  keys.lacking("objective", {"nmt"}, "mixing denoising into translation");
  keys.without_effect({"sampling_ratios"}, "Belongs to mixing denoising into translation");
}

void declare_side_tokenizer(const Section& keys, const std::string& path,
                            TokenizerConfig& tokenizer, const TokenizerConfig& usual) {
  const bool first = &tokenizer == &usual;
  const auto as_usual = [&](Key& key, auto field) {
    if (!first) key.or_else("the encoder's", [&usual, field] { return usual.*field; });
  };
  as_usual(keys.key("model", tokenizer.model,
                    "Translation: a SentencePiece model; with none, BPE is trained on the pairs")
               .also(path + ".tokenizer_model"),
           &TokenizerConfig::model);
  const Section training = keys.only_if([&] { return tokenizer.model.empty(); });
  as_usual(training.key("vocab_size", tokenizer.vocabulary, "Pieces to train").size().fixed(),
           &TokenizerConfig::vocabulary);
  as_usual(training
               .key("training_sample_size", tokenizer.sample_size,
                    "Sentences to train on; -1 means five million")
               .at_least(-1),
           &TokenizerConfig::sample_size);
  as_usual(training.key("coverage", tokenizer.coverage, "The share of characters that get a piece")
               .at_least(0.98)
               .at_most(1),
           &TokenizerConfig::coverage);
  keys.planned("library", {"sentencepiece"}, "other kinds of tokenizer");
  keys.lacking("bpe_dropout", {"0"}, "BPE dropout");
  keys.lacking("r2l", {"false"}, "right-to-left models");
  keys.lacking("special_tokens", {}, "further special tokens");
  keys.lacking("num_sentinel_tokens", {"0"}, "sentinels in translation");
  keys.without_effect({"type", "vocab_file"}, "Belongs to other tokenizers");
  keys.without_effect({"sentencepiece_legacy"}, "Missing special tokens are always added");
}

void declare_translation(const Section& model, Config& config) {
  TranslationConfig& data = config.translation;
  declare_training_pairs(model / "train_ds", config);
  const Section validation = model / "validation_ds";
  declare_aligned_files(validation, data.validation, config);
  validation.planned("clean", {"false"}, "dropping validation pairs");
  validation.without_effect({"dataset_type", "shuffle"}, "Validation reads its text in order");
  model.without_effect({"test_ds"}, "Training reads no test data; use translate and score");

  declare_side_tokenizer(model / "encoder_tokenizer", "model.encoder_tokenizer",
                         data.source_tokenizer, data.source_tokenizer);
  declare_side_tokenizer(model / "decoder_tokenizer", "model.decoder_tokenizer",
                         data.target_tokenizer, data.source_tokenizer);
  model.planned("shared_tokenizer", {"true"}, "a tokenizer for each side");
  model.planned("multilingual", {"false"}, "multilingual translation");
  model.key("src_language", data.source_language, "The source language, for the record");
  model.key("tgt_language", data.target_language, "The target language, for the record");
  model.without_effect({"preproc_out_dir"}, "A trained tokenizer goes to the run directory");
}

}  // namespace

void declare_translation_keys(const Section& top, Config& config) {
  const Section model = top / "model";
  declare_translation(model.only_if([&] { return config.translates(); }), config);
  declare_fine_tuning(model);
  model.without_effect({"drop_last"}, "No sample is dropped to fill a batch");
}

}  // namespace proa
