"""A deck's model and batches in PyTorch. Each network maps a batch to its loss."""

from __future__ import annotations

import gzip
import importlib.util
import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Batches = Iterator[tuple[Tensor, Tensor]]
Settings = dict[str, Any]


class TransformersT5(nn.Module):
    def __init__(self, model: Settings, vocabulary: int) -> None:
        import transformers

        super().__init__()
        stack = model["encoder"]
        config = transformers.T5Config(
            vocab_size=vocabulary,
            d_model=stack["hidden_size"],
            d_ff=stack["ffn_hidden_size"],
            d_kv=stack["hidden_size"] // stack["num_attention_heads"],
            num_heads=stack["num_attention_heads"],
            num_layers=stack["num_layers"],
            num_decoder_layers=model["decoder"]["num_layers"],
            feed_forward_proj={"relu": "relu", "geglu": "gated-gelu"}[stack["activation"]],
            dropout_rate=stack["hidden_dropout"],
            decoder_start_token_id=0,
            use_cache=False,
        )
        self.network = transformers.T5ForConditionalGeneration(config)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.network(input_ids=source, labels=target).loss


class Attention(nn.Module):
    def __init__(self, stack: Settings) -> None:
        super().__init__()
        width = stack["hidden_size"]
        self.heads, self.rate = stack["num_attention_heads"], stack["attention_dropout"]
        self.norm = nn.RMSNorm(width)
        self.query, self.key, self.value, self.output = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )

    def forward(self, x: Tensor, memory: Tensor | None, bias: Tensor | None) -> Tensor:
        x = self.norm(x)
        memory = x if memory is None else memory
        parts = self.query(x), self.key(memory), self.value(memory)
        q, k, v = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(q, k, v, bias, self.rate)
        return self.output(mixed.transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    def __init__(self, stack: Settings) -> None:
        super().__init__()
        width, inner = stack["hidden_size"], stack["ffn_hidden_size"]
        self.gated, self.rate = stack["activation"] == "geglu", stack["ffn_dropout"]
        self.norm = nn.RMSNorm(width)
        self.up = nn.Linear(width, 2 * inner if self.gated else inner, bias=False)
        self.down = nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.up(self.norm(x))
        gate, value = x.chunk(2, -1)
        x = functional.gelu(gate, approximate="tanh") * value if self.gated else x.relu()
        return self.down(functional.dropout(x, self.rate))


class Stack(nn.Module):
    def __init__(self, stack: Settings, *, decodes: bool) -> None:
        super().__init__()
        layers = range(stack["num_layers"])
        self.drop = nn.Dropout(stack["hidden_dropout"])
        self.buckets = nn.Embedding(32, stack["num_attention_heads"])
        self.own = nn.ModuleList(Attention(stack) for _ in layers)
        self.across = nn.ModuleList(Attention(stack) for _ in layers if decodes)
        self.mlps = nn.ModuleList(Mlp(stack) for _ in layers)
        self.norm = nn.RMSNorm(stack["hidden_size"])

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        places = torch.arange(x.shape[1], device=x.device)
        offsets = places[None] - places[:, None]
        # Any 32 buckets cost the same as T5's.
        bias = self.buckets(offsets.clamp(-16, 15) + 16).permute(2, 0, 1)[None].contiguous()
        if memory is not None:
            bias = bias.masked_fill(offsets > 0, -math.inf)
        x = self.drop(x)
        for layer, mlp in enumerate(self.mlps):
            x = x + self.drop(self.own[layer](x, None, bias))
            if memory is not None:
                x = x + self.drop(self.across[layer](x, memory, None))
            x = x + self.drop(mlp(x))
        return self.norm(x)


class PlainT5(nn.Module):
    """For machines that have PyTorch but not transformers."""

    def __init__(self, model: Settings, vocabulary: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, model["encoder"]["hidden_size"])
        nn.init.normal_(self.words.weight, std=0.02)
        self.encoder = Stack(model["encoder"], decodes=False)
        self.decoder = Stack(model["decoder"], decodes=True)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        x = self.decoder(self.words(target.roll(1, 1)), self.encoder(self.words(source)))
        logits = functional.linear(x, self.words.weight)
        return functional.cross_entropy(logits.flatten(0, 1), target.flatten())


def t5_workload(deck: Settings) -> tuple[nn.Module, Batches]:
    model, vocabulary = deck["model"], deck["bench"]["vocab_size"]

    def tokens(length_key: str) -> Tensor:
        return torch.randint(vocabulary, (model["global_batch_size"], model["data"][length_key]))

    kind = TransformersT5 if importlib.util.find_spec("transformers") else PlainT5
    batches = ((tokens("seq_length"), tokens("seq_length_dec")) for _ in itertools.count())
    return kind(model, vocabulary), batches


class PlainTranslator(nn.Module):
    """NeMo's stock block from torch.nn's layers. Padding is -1."""

    def __init__(self, model: Settings, vocabulary: int) -> None:
        super().__init__()
        stack = model["encoder"]
        width = stack["hidden_size"]
        self.smoothing = model["label_smoothing"]
        self.words = nn.Embedding(vocabulary, width)
        self.places = nn.Embedding(model["seq_length"], width)
        self.head_bias = nn.Parameter(torch.zeros(vocabulary))
        self.drop = nn.Dropout(model["embedding_dropout"])
        for table in (self.words, self.places):
            nn.init.normal_(table.weight, std=model["embedding_init_method_std"])
        self.body = nn.Transformer(
            width,
            stack["num_attention_heads"],
            stack["num_layers"],
            model["decoder"]["num_layers"],
            stack["ffn_hidden_size"],
            stack["hidden_dropout"],
            "gelu",
            batch_first=True,
            norm_first=True,
        )
        for part in self.body.modules():
            if isinstance(part, nn.MultiheadAttention):
                part.dropout = stack["attention_dropout"]
            if isinstance(part, (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)):
                part.dropout.p = stack.get("ffn_dropout", 0.0)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.drop(self.words(tokens.clamp(min=0)) + self.places.weight[: tokens.shape[1]])

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        x = self.body(
            self.embed(source),
            self.embed(target[:, :-1]),
            tgt_mask=self.body.generate_square_subsequent_mask(target.shape[1] - 1, target.device),
            src_key_padding_mask=source < 0,
            memory_key_padding_mask=source < 0,
            tgt_is_causal=True,
        )
        logits = functional.linear(x, self.words.weight, self.head_bias).flatten(0, 1)
        return functional.cross_entropy(
            logits, target[:, 1:].flatten(), ignore_index=-1, label_smoothing=self.smoothing
        )


def translation_workload(deck: Settings, tokenizer: str, rows: int) -> tuple[nn.Module, Batches]:
    """The whole corpus is sorted by length, which leaves the peer the least padding."""
    import sentencepiece

    model = deck["model"]
    pieces = sentencepiece.SentencePieceProcessor(tokenizer)

    def read(key: str) -> list[Tensor]:
        with gzip.open(model["train_ds"][key], "rt", encoding="utf-8") as lines:
            return [torch.tensor([0, *pieces.encode(line), 0]) for line in lines]

    def padded(rows: list[Tensor]) -> Tensor:
        return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)

    pairs = list(zip(read("src_file_name"), read("tgt_file_name")))
    pairs.sort(key=lambda pair: (len(pair[1]), len(pair[0])))
    size = model["global_batch_size"]
    groups = [pairs[first : first + size] for first in range(0, len(pairs) - size + 1, size)]
    batches = [(padded([s for s, _ in group]), padded([t for _, t in group])) for group in groups]
    random.Random(0).shuffle(batches)
    return PlainTranslator(model, rows), itertools.cycle(batches)
