"""The manual's commands run, its links lead somewhere, and an installed copy works."""

import re
import shutil
import sys

import pytest

from glue_files import write_task
from harness import DATA, ENVIRONMENT, PROA, ROOT, proa

PAGE = (ROOT / "docs" / "walk-throughs.md").read_text()
WALK_THROUGHS = dict(re.findall(r"^## (.*?)$.*?```sh\n(.*?)```", PAGE, re.S | re.M))
LAST_WORDS = {
    "Pre-training on a blend": "Wrote blend.html",
    "Translating": "BLEU",
    "Fine-tuning": "| mrpc-2e-5 |",
    "Moving from NeMo": "step: 0 -> 10",
}


@pytest.mark.parametrize("title", WALK_THROUGHS)
def test_a_walk_through(title, tmp_path):
    for language in ("en", "de"):
        shutil.copy(DATA / f"train.{language}", tmp_path / f"{language}.txt")
    for name, target in (
        ("inputs", ROOT / "inputs"),
        ("bert", DATA / "exchange/bert"),
        ("model.nemo", DATA / "exchange/mt5_flat_tp2.nemo"),
    ):
        (tmp_path / name).symlink_to(target)
    write_task(tmp_path / "glue", "MRPC")
    script = f'proa-post() {{ "{sys.executable}" -m proa_post "$@"; }}\n{WALK_THROUGHS[title]}'
    result = proa(
        "-ec", script, program="bash", cwd=tmp_path, PATH=f"{PROA.parent}:{ENVIRONMENT['PATH']}"
    )
    assert LAST_WORDS[title] in result.stdout + result.stderr


def test_every_link_has_its_page_and_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.M
            )
            assert not anchor or anchor in [text.lower().replace(" ", "-") for text in headings], (
                page
            )


def test_an_installed_copy_plans_its_own_examples(tmp_path):
    proa("--install", PROA.parent, "--prefix", tmp_path, program="cmake")
    installed = {"program": tmp_path / "bin" / "proa", "cwd": tmp_path / "share" / "proa"}
    assert re.search(
        r"commit .*Kokkos \d.*MPI.*HDF5 \d", proa("--version", **installed).stdout, re.S
    )
    assert (
        "simulated"
        in proa("plan", "inputs/t5.yaml", "--machine", "machines/a100.yaml", **installed).stdout
    )
    assert (installed["cwd"] / "jobscripts" / "glue.sbatch").exists()
