"""Writes tokenizers/: one small tokenizer of each kind, trained on train.en and train.de."""

import base64
import json
from pathlib import Path

import tokenizers
from sentencepiece import sentencepiece_model_pb2

HERE = Path(__file__).parent
TEXT = [str(HERE / "train.en"), str(HERE / "train.de")]
SENTINELS = [f"<extra_id_{number}>" for number in reversed(range(8))]


def save(kind, tokenizer, own_files, **training):
    folder = HERE / "tokenizers" / kind
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.train(TEXT, vocab_size=400, show_progress=False, **training)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    if own_files:
        tokenizer.save_model(str(folder))
    return folder / "tokenizer.json"


save("cased", tokenizers.BertWordPieceTokenizer(lowercase=False), True)
save("uncased", tokenizers.BertWordPieceTokenizer(lowercase=True), True)
save("bpe", tokenizers.ByteLevelBPETokenizer(), True, special_tokens=["<|endoftext|>"])
save("metaspace-bpe", tokenizers.SentencePieceBPETokenizer(), False)
special = ["<pad>", "</s>", "<unk>", *SENTINELS]
path = save(
    "unigram",
    tokenizers.SentencePieceUnigramTokenizer(),
    False,
    special_tokens=special,
    unk_token="<unk>",
)

# As in T5's own file, the normaliser is SentencePiece's compiled one.
model = sentencepiece_model_pb2.ModelProto.FromString((HERE / "tiny.model").read_bytes())
rules = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
description = json.loads(path.read_text())
description["normalizer"] = {"type": "Precompiled", "precompiled_charsmap": rules}
path.write_text(json.dumps(description))
