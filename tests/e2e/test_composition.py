"""Decks compose as Hydra composes them."""

import json
import operator

import hydra
import pytest
import yaml
from omegaconf import OmegaConf

from harness import ROOT, proa, refusal

OmegaConf.register_new_resolver("multiply", operator.mul, replace=True)
OmegaConf.register_new_resolver("sum", operator.add, replace=True)

FILES = {
    "conf/main.yaml": """
defaults:
  - base
  - .@model.encoder: stack
  - _self_
  - ../other@model.decoder: stack
  - optional site: absent
  - group: chosen
model:
  encoder: {depth: 7, list: [9]}
  decoder: {depth: 7}
  length: 512
  sibling: ${.length}
  inner: {up: "${..length}", item: "${model.encoder.list[0]}"}
product: ${multiply:${model.length}, ${sum:${model.encoder.depth},-1}}
text: "a-${model.length}-{${name}:.3f}-${kinds.2}-${kinds.0}-${kinds.8}"
section: ${model.inner}
through: ${section.up}
nested: ${model.${which}.depth}
which: decoder
home: ${oc.env:PROA_TEST_VARIABLE}
fallback: ${oc.env:PROA_TEST_UNSET,'a,b'}
needed: ???
kinds: [1e-5, .5, True, yes, off, None, "949,45,5", 1_000, ~, 010, "3", 0x1F, -1.5E+3, 4294967296,
        y, 1.e3, 08, +7, "", null, NULL, nO, 1e, 1.2.3]
clock: 3:45:00
time: 00:03:45:00
merged: {<<: [{a: 1, b: 1}, {b: 2, c: 2}], a: 0}
""",
    "conf/base.yaml": "name: base\nmodel: {length: 1, kept: true}\n",
    "conf/stack.yaml": "depth: 12\nlist: [1, 2]\nwidth: 3\n",
    "conf/group/chosen.yaml": "# @package _global_\nname: chosen\n",
    "other/stack.yaml": "defaults: [{parts: part}]\ndepth: 2\n",
    "other/parts/part.yaml": "value: 5\n",
}

OVERRIDES = [
    [],
    ["model.length=128", "model.length=64", "+model.new=1e-4", "++a.b.c=TRUE", "++name=null"],
    ["~model.kept", "~model.encoder.width=3", "needed=[.5,/x/y,[1_000, a b],'q,r']"],
    ["kinds.1=yes", "kinds.3=010", "kinds.4=None", "kinds.5=", r"kinds.6=98\,1\,1", "kinds.7='5'"],
    [
        "model.encoder={depth:2,list:[1,2]}",
        "+model.decoder={k:{l:false}}",
        "needed=${model.length}",
    ],
]


def assert_composes_as_hydra_does(path, overrides=()):
    with hydra.initialize_config_dir(str(path.parent), version_base=None):
        expected = OmegaConf.to_container(hydra.compose(path.stem, overrides), resolve=True)
    arguments = ["--config-path", path.parent, f"--config-name={path.stem}", *overrides]
    composed = yaml.safe_load(proa("plan", "--composed", *arguments, PROA_TEST_VARIABLE="7").stdout)
    # As JSON, in which 1, 1.0 and true differ.
    assert json.dumps(composed, sort_keys=True, indent=1) == json.dumps(
        expected, sort_keys=True, indent=1
    )


@pytest.mark.parametrize("overrides", OVERRIDES)
def test_defaults_interpolations_scalars_and_overrides(overrides, tmp_path, monkeypatch):
    monkeypatch.setenv("PROA_TEST_VARIABLE", "7")
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert_composes_as_hydra_does(tmp_path / "conf" / "main.yaml", overrides)


def test_nemos_own_decks(upstream):
    decks = sorted((upstream / "nemo-1.11").rglob("*.yaml"))
    assert len(decks) == 6
    for path in decks:
        assert_composes_as_hydra_does(path)


@pytest.mark.parametrize("form", ["bom", "crlf", "utf-16", "json"])
def test_a_deck_as_people_save_it_reads_like_a_clean_one(form, tmp_path):
    clean = ROOT / "inputs" / "t5.yaml"
    text = clean.read_text()
    saved = {
        "bom": text.encode("utf-8-sig"),
        "crlf": text.rstrip().replace("\n", "\r\n").encode(),
        "utf-16": text.replace("\n", "\r\n").encode("utf-16"),
        "json": json.dumps(yaml.safe_load(text), indent="\t").encode(),
    }
    (tmp_path / "my deck.YML").write_bytes(saved[form])
    assert proa("plan", tmp_path / "my deck.YML").stdout == proa("plan", clean).stdout


@pytest.mark.parametrize(("entry", "named"), [("deck", "each other"), ("gone", "gone.yaml")])
def test_a_bad_defaults_list_is_refused_with_its_line(entry, named, tmp_path):
    (tmp_path / "deck.yaml").write_text(f"defaults:\n  - {entry}\n")
    message = refusal("plan", tmp_path / "deck.yaml")
    assert "deck.yaml:2" in message
    assert named in message
