"""Writes tests/data/exchange. Run it with the peer's Python, and tests/e2e on PYTHONPATH."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import sentencepiece
import torch
import transformers as hf

import hf_cases
from glue_files import write_task
from harness import DATA

OUT = DATA / "exchange"
SOURCES = [[5, 9, 33, 7, 1], [11, 1], list(range(3, 27))]
TARGETS = [[0, 8, 21], [0, 4, 4, 17, 30, 6], [0]]
SEGMENTS = [[0, 0, 0, 1, 1], [0, 0], [0] * 9 + [1] * 15]
T5 = {"vocab_size": 224, "d_model": 16, "d_kv": 6, "d_ff": 24, "num_heads": 2, "num_layers": 2}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 16}
T5 |= {"num_decoder_layers": 1, "decoder_start_token_id": 0}
BERT = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "max_position_embeddings": 128,
}
VOCABULARY = DATA / "tokenizers" / "uncased" / "vocab.txt"


@torch.no_grad()
def stirred(model, precision=torch.float32):
    """No bias stays 0 and no gain 1, so that a tensor in the wrong place shows."""
    for tensor in model.parameters():
        tensor.copy_((tensor + 0.2 * torch.randn_like(tensor)).to(precision))
    return model


def untied(model):
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))
    return model


def save_as_pickle(model, folder, precision=torch.float32, **options):
    model.config.save_pretrained(folder)
    torch.save(model.to(precision).state_dict(), folder / "pytorch_model.bin", **options)


def t5_family(scratch):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(
            [*(DATA / "train.en").read_text().lower().splitlines(), "mrpc12:_q"]
        ),
        model_prefix=scratch / "spiece",
        vocab_size=120,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        normalization_rule_name="identity",
        character_coverage=1,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    later = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    models = {
        "t5": stirred(hf.T5ForConditionalGeneration(hf.T5Config(**T5))),
        "t5_v1_1": stirred(
            untied(hf.T5ForConditionalGeneration(hf.T5Config(**T5, **later))), torch.bfloat16
        ),
        "mt5": stirred(untied(hf.MT5ForConditionalGeneration(hf.MT5Config(**T5))), torch.float16),
    }
    for name, model in models.items():
        hf_cases.write_text_to_text_case(OUT / name, model, SOURCES, TARGETS)
        shutil.copy(scratch / "spiece.model", OUT / name)
    models["t5"].save_pretrained(OUT / "t5")
    models["t5_v1_1"].bfloat16().save_pretrained(OUT / "t5_v1_1", max_shard_size="20KB")
    save_as_pickle(models["mt5"], OUT / "mt5", torch.float16)
    return models["t5"]


def bart():
    tokenizer = DATA / "tokenizers" / "bpe" / "tokenizer.json"
    sizes = {"encoder_ffn_dim": 24, "decoder_ffn_dim": 20, "encoder_layers": 2, "decoder_layers": 1}
    sizes |= {
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 4,
        "max_position_embeddings": 32,
    }
    rows = len(hf.PreTrainedTokenizerFast(tokenizer_file=str(tokenizer)))
    model = stirred(
        hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=rows, d_model=16, **sizes))
    )
    model.final_logits_bias.normal_()
    hf_cases.write_text_to_text_case(OUT / "bart", model, SOURCES, TARGETS)
    save_as_pickle(model, OUT / "bart", _use_new_zipfile_serialization=False)
    shutil.copy(tokenizer, OUT / "bart")


def berts(config):
    model = stirred(hf.BertForPreTraining(config))
    hf_cases.write_bert_case(OUT / "bert", model, SOURCES, SEGMENTS)
    model.save_pretrained(OUT / "bert")
    classifier = stirred(hf.BertForSequenceClassification(config))
    classifier.save_pretrained(OUT / "bert_classifier")
    for name in ("bert", "bert_classifier"):
        shutil.copy(VOCABULARY, OUT / name)
    return classifier


def deepspeed_bert(rows):
    """transformers' pre-LN RoBERTa is the same function, given BERT's positions."""
    sizes = {**BERT, "vocab_size": rows, "num_attention_heads": 1}
    model = hf.BertForPreTraining(hf.BertConfig(**sizes))
    model.bert = hf.RobertaPreLayerNormModel(hf.RobertaPreLayerNormConfig(**sizes))
    model.cls.predictions.decoder.weight = model.bert.embeddings.word_embeddings.weight
    model.bert.register_forward_pre_hook(
        lambda _, words, named: (
            words,
            named | {"position_ids": torch.arange(words[0].shape[1])[None]},
        ),
        with_kwargs=True,
    )
    hf_cases.write_bert_case(OUT / "deepspeed", stirred(model), SOURCES, SEGMENTS)
    changes = {
        ".attention.LayerNorm": ".PreAttentionLayerNorm",
        ".intermediate.LayerNorm": ".PostAttentionLayerNorm",
    }
    changes |= {"bert.LayerNorm": "bert.encoder.FinalLayerNorm"}
    changes |= {
        f"{layer}.dense": f"{layer}.dense_act" for layer in ("intermediate", "pooler", "transform")
    }
    tensors = model.state_dict()
    for old, new in changes.items():
        tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
    saved = {"module": tensors, "args": argparse.Namespace(seed=2**40), "global_steps": 7}
    torch.save(saved, OUT / "deepspeed" / "mp_rank_00_model_states.pt")


def main(scratch):
    torch.manual_seed(1)
    for old in OUT.glob("*/"):
        shutil.rmtree(old)
    t5 = t5_family(scratch)
    bart()
    rows = len(VOCABULARY.read_text().splitlines())
    classifier = berts(hf.BertConfig(**BERT, vocab_size=rows, num_attention_heads=2))
    deepspeed_bert(rows)
    batches = hf_cases.mrpc_batches(write_task(scratch, "MRPC", 160) / "train.tsv")
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(scratch / "spiece.model"))
    words = hf.BertTokenizer.from_pretrained(OUT / "bert")
    inputs = {
        "t5": (
            t5,
            [hf_cases.t5_inputs(lambda text: [*pieces.encode(text), 1], rows) for rows in batches],
        ),
        "bert_classifier": (classifier, [hf_cases.bert_inputs(words, rows) for rows in batches]),
    }
    losses = {name: hf_cases.fine_tuning_losses(*job, 3e-3) for name, job in inputs.items()}
    (OUT / "losses.json").write_text(json.dumps(losses) + "\n")
    for unused in OUT.glob("*/generation_config.json"):
        unused.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
