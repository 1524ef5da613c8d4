"""The tokenizers that proa trains give their text back."""

import gzip
import json
import random
import re
import unicodedata

import pytest
import sacrebleu
import sentencepiece
import tokenizers

from harness import DATA, ROOT, pair_files, proa, read_corpus, train
from pair_formats import as_json_lines, write_aligned

HARD = [
    "你好，世界！（ｆｕｌｌ）",
    "می\u200cروم",
    "ﬁne ½ x² 👩\u200d💻 \x07 10\u00a0€",
    "<s> a </s> <unk> <pad> <0x41> <mask>",
    "Ààrẹ̀ Việt 한국어 \u0628\u0651\u064e é\u0323",
    "a\ttab  and\r\na line",
]


def plain(text):
    return re.sub(r"[ \t\r\n]+", " ", unicodedata.normalize("NFC", text)).strip(" ")


def trained(folder, inputs, *options):
    path = folder / "pieces.model"
    proa("tokenizer", "-i", *inputs, "-o", path, *options)
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


def our_ids(texts, model, folder):
    (folder / "in.jsonl").write_text(as_json_lines({"text": text} for text in texts))
    proa("prepare", "-i", folder / "in.jsonl", "--tokenizer", model, "-o", folder / "out")
    return [ids for (ids,) in read_corpus(folder / "out")]


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_unseen_text_comes_back_and_accents_read_alike(algorithm, tmp_path):
    peer = trained(tmp_path, [DATA / "train.de"], "--vocab-size", 450, "--algorithm", algorithm)
    ids = our_ids(HARD, tmp_path / "pieces.model", tmp_path)
    assert peer.decode(ids) == [plain(text) for text in HARD]
    decomposed = [unicodedata.normalize("NFD", text) for text in HARD]
    assert our_ids(decomposed, tmp_path / "pieces.model", tmp_path) == ids
    # The rules are in the file, so SentencePiece itself agrees.
    assert peer.encode(HARD) == peer.encode(decomposed) == ids


def test_every_line_of_ntrex_comes_back(ntrex, tmp_path):
    peer = trained(tmp_path, ntrex.values(), "--vocab-size", 8000, "--sample-size", 8000)
    texts = [gzip.decompress(path.read_bytes()).decode("utf-8-sig") for path in ntrex.values()]
    lines = [line for text in texts for line in text.split("\n") if plain(line)]
    assert len(lines) == 47928
    ids = our_ids(lines, tmp_path / "pieces.model", tmp_path)
    assert [line for line, back in zip(lines, peer.decode(ids)) if back != plain(line)] == []
    assert [line for line, ours in zip(lines, ids) if peer.encode(line) != ours] == []


def test_a_vocabulary_with_no_room_for_bytes_keeps_its_own_characters(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(HARD))
    peer = trained(tmp_path, [tmp_path / "a.txt"], "--vocab-size", 90)
    assert peer.decode(peer.encode(HARD)) == [plain(text) for text in HARD]


def test_the_rarest_of_too_many_characters_are_spelled_in_bytes(tmp_path):
    text = (DATA / "train.en").read_text() * 20 + "".join(map(chr, range(0x4E00, 0x5200)))
    (tmp_path / "a.txt").write_text(text)
    peer = trained(tmp_path, [tmp_path / "a.txt"], "--vocab-size", 1000)
    assert peer.decode(peer.encode(text)) == plain(text)


def test_nfkc_and_no_bytes_can_be_asked_for(translation, tmp_path):
    options = ["--vocab-size", 400, "--normalization", "nfkc", "--no-byte-fallback"]
    peer = trained(tmp_path, [DATA / "train.en", DATA / "train.de"], *options)
    assert peer.decode(peer.encode("ﬁne，")) == "fine,"
    assert peer.unk_id() in peer.encode("ọ")
    settings = "{model:null,vocab_size:400,normalization:nfkc,byte_fallback:false}"
    files = pair_files("train_ds", DATA / "train.en", DATA / "train.de")
    train(translation, tmp_path / "run", *files, f"model.encoder_tokenizer={settings}")
    assert (tmp_path / "run/tokenizer.model").read_bytes() == (
        tmp_path / "pieces.model"
    ).read_bytes()


def test_a_model_writes_what_it_has_learned_by_heart(translation, tmp_path):
    targets = ["你好，世界！", "你来吗？", "می\u200cروم"]
    paths = write_aligned(list(zip(["one", "two", "three"], targets)), tmp_path)
    options = [*pair_files("train_ds", *paths), *pair_files("validation_ds", *paths)]
    options += [
        "model.encoder_tokenizer={model:null,vocab_size:32}",
        "model.max_generation_delta=20",
    ]
    train(translation, tmp_path / "run", *options, "trainer={max_steps:200,val_check_interval:200}")
    assert proa("translate", tmp_path / "run", "-i", paths[0]).stdout == paths[1].read_text()


def test_an_export_tokenizes_alike(tmp_path):
    trained(tmp_path, [DATA / "train.de"], "--vocab-size", 500)
    model = tmp_path / "pieces.model"
    options = [
        f"model.tokenizer.model={model}",
        f"model.data={{data_prefix:[{DATA}/train.de],data_impl:text_mmap}}",
        "trainer={max_steps:1,val_check_interval:1,limit_val_batches:0}",
        "model={global_batch_size:1,micro_batch_size:1}",
        "model.encoder={num_layers:1,hidden_size:16,ffn_hidden_size:16,num_attention_heads:2,kv_channels:8}",
        "model.decoder={num_layers:1,hidden_size:16,ffn_hidden_size:16,num_attention_heads:2,kv_channels:8}",
    ]
    train(ROOT / "inputs" / "t5.yaml", tmp_path / "run", *options)
    proa("export", tmp_path / "run", "-o", tmp_path / "exported")
    peer = tokenizers.Tokenizer.from_file(str(tmp_path / "exported" / "tokenizer.json"))
    texts = [text for text in HARD if "<" not in text]
    texts += [unicodedata.normalize("NFD", text) for text in texts]
    exported = [peer.encode(text, add_special_tokens=False).ids for text in texts]
    assert exported == our_ids(texts, model, tmp_path)

    # In fine-tuning a sentinel is still named, but "<mask>" is text.
    (tmp_path / "deck.yaml").write_text("trainer: {max_steps: 1}\nmodel: {data: {train_ds: {}}}")
    options = pair_files("data.train_ds", *write_aligned([("<mask>", "<extra_id_0>")], tmp_path))
    options += [f"model.restore_from_path={tmp_path}/run", "--samples", 1]
    shown = proa("plan", tmp_path / "deck.yaml", *options).stdout
    assert f"input ({len(our_ids(['<mask>'], model, tmp_path)[0]) + 2}):  <mask>" in shown
    assert "target (2): <extra_id_0>" in shown


@pytest.mark.parametrize("kind", ["trained", "bpe", "cased", "metaspace-bpe"])
@pytest.mark.parametrize("has_spaces", [True, False])
def test_a_huge_line_is_tokenized_in_parts_to_the_same_ids(kind, has_spaces, tmp_path):
    words = (DATA / "train.de").read_text().split() + ["ọ", "中文"]
    gaps = [" ", " ", "  "] if has_spaces else [""]
    generator = random.Random(0)
    text = "".join(generator.choice(words) + generator.choice(gaps) for _ in range(230000))
    assert len(text) > 2**20
    if kind == "trained":
        expected = trained(tmp_path, [DATA / "train.de"], "--vocab-size", 500).encode(text)
        model = tmp_path / "pieces.model"
    else:
        model = DATA / "tokenizers" / kind / "tokenizer.json"
        expected = (
            tokenizers.Tokenizer.from_file(str(model)).encode(text, add_special_tokens=False).ids
        )
    (actual,) = our_ids([text], model, tmp_path)
    assert (len(actual), actual == expected) == (len(expected), True)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["--tokenize", "none"], "none"),
        (["--target-language", "zho_Hans"], "zh"),
        (["--target-language", "jpn_Jpan"], "char"),
        (["--target-language", "jav_Latn"], "13a"),
    ],
)
def test_the_tokenizer_of_bleu(options, name, tmp_path):
    pair = ("he said, 你好世界 and went home at last.", "he said , 你好世人 and went home at last.")
    hypotheses, references = write_aligned([pair], tmp_path)
    result = proa("score", "--hyp", hypotheses, "--ref", references, "--json", *options).stdout
    expected = sacrebleu.corpus_bleu([pair[0]], [[pair[1]]], tokenize=name).score
    assert json.loads(result)["bleu"] == pytest.approx(expected)
