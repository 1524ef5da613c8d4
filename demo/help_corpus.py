"""Pairs the paragraphs of LibreOffice's English and German help, by file and id."""

from __future__ import annotations

import html
import re
import sys
from pathlib import Path

PARAGRAPH = re.compile(r'<p id="(par_id[^"]*)"[^>]*>(.*?)</p>', re.DOTALL)
# A page holds the wording for every system, and shows one. We keep all but the Mac's.
MAC_WORDING = re.compile(r'<span[^>]*class="MAC"[^>]*>.*?</span>', re.DOTALL)
TAG = re.compile(r"<[^>]*>")


def paragraphs(page: Path) -> dict[str, str]:
    found = {}
    for name, markup in PARAGRAPH.findall(page.read_text(encoding="utf-8")):
        text = html.unescape(TAG.sub("", MAC_WORDING.sub("", markup)))
        found[name] = " ".join(text.split())
    return found


def main(help_folder: Path, output: Path) -> None:
    pairs: dict[str, str] = {}
    for page in sorted((help_folder / "en-US").rglob("*.html")):
        twin = help_folder / "de" / page.relative_to(help_folder / "en-US")
        german = paragraphs(twin) if twin.exists() else {}
        for name, english in paragraphs(page).items():
            # Equal sides are code, or text that nobody has translated.
            if english and german.get(name) and german[name] != english:
                pairs.setdefault(english, german[name])
    for language, lines in (("en", list(pairs)), ("de", list(pairs.values()))):
        (output / f"all.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
