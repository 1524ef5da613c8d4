"""Our exports for transformers pass through CTranslate2's own converter."""

import ctranslate2
import pytest
import transformers as hf

from dictionary import write_sentences
from harness import proa, train

STACKS = {
    "t5": "position_embedding_type: relative, normalization: rmsnorm, bias: false, "
    "apply_query_key_layer_scaling: false",
    "bart": "transformer_block_type: post_ln, embedding_norm: true",
}
DECK = """
trainer: {{max_steps: 300}}
model:
  seq_length: 64
  tokens_head_bias: false
  encoder: &stack {{num_layers: 1, hidden_size: 32, num_attention_heads: 4,
                   init_method_std: 0.1, {stack}}}
  decoder: *stack
  encoder_tokenizer: {{vocab_size: 55}}
  train_ds: {{src_file_name: {folder}/train.en, tgt_file_name: {folder}/train.de}}
  optim: {{name: muon, lr: 0.01, sched: {{name: WarmupAnnealing, warmup_steps: 10}}}}
"""


@pytest.mark.parametrize("family", STACKS)
def test_the_converted_model_writes_our_text(family, tmp_path):
    write_sentences(tmp_path)
    (tmp_path / "deck.yaml").write_text(DECK.format(stack=STACKS[family], folder=tmp_path))
    train(tmp_path / "deck.yaml", tmp_path / "run")
    assert f"a {family} for" in proa("export", tmp_path / "run", "-o", tmp_path / "out").stderr
    ctranslate2.converters.TransformersConverter(str(tmp_path / "out")).convert(
        str(tmp_path / "served")
    )

    tokenizer = hf.AutoTokenizer.from_pretrained(tmp_path / "out")
    lines = (tmp_path / "valid.en").read_text().splitlines()
    results = ctranslate2.Translator(str(tmp_path / "served")).translate_batch(
        [tokenizer.convert_ids_to_tokens(tokenizer.encode(line)) for line in lines], beam_size=1
    )
    theirs = [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]
    assert (
        theirs
        == proa("translate", tmp_path / "run", "-i", tmp_path / "valid.en").stdout.splitlines()
    )
