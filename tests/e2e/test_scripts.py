"""The demo's own steps."""

import shutil
import sys

from harness import DATA, PROA, ROOT, proa


def test_help_pages_are_paired_by_file_and_id(tmp_path):
    pages = {
        "en-US": '<p id="par_id1" class="x">Save\n <b>now</b> &amp; go</p><p id="par_id2">One</p>',
        "de": '<p id="par_id3">Allein</p><p id="par_id1">Jetzt speichern</p>',
    }
    for language, page in pages.items():
        (tmp_path / language).mkdir()
        (tmp_path / language / "page.html").write_text(page)
    proa(ROOT / "demo" / "help_corpus.py", tmp_path, tmp_path, program=sys.executable)
    assert (tmp_path / "all.en").read_text() == "Save now & go\n"
    assert (tmp_path / "all.de").read_text() == "Jetzt speichern\n"


def test_the_demo_runs_on_a_users_own_files(tmp_path):
    for folder in ("demo", "inputs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "inputs" / "demo.yaml").rename(tmp_path / "inputs" / "full.yaml")
    (tmp_path / "inputs" / "demo.yaml").write_text(
        "defaults: [full]\ntrainer: {max_steps: 2}\nmodel: {encoder_tokenizer: {vocab_size: 200}}\n"
    )
    source = shutil.copy(DATA / "train.en", tmp_path / "my $(source).txt")
    settings = {"SRC": str(source), "TGT": str(DATA / "train.de"), "PROA": str(PROA)}
    assert "BLEU" in proa("demo/translate.sh", program="bash", cwd=tmp_path, **settings).stdout
    (text,) = tmp_path.glob("runs/demo-*/text")
    seen, held_out = (
        set((text / name).read_text().splitlines()) for name in ("train.src", "test.src")
    )
    assert held_out
    assert not seen & held_out
