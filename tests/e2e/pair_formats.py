"""Writes the same pairs in every format, with Python's own libraries."""

import csv
import gzip
import io
import json
from xml.sax.saxutils import escape

from harness import DATA

AWKWARD = [
    ('He said "no", twice; then left', 'Er sagte "nein", zweimal; dann ging er'),
    ('"Quoted whole"', '"Ganz in Anführung"'),
    ("1 < 2 & 3 > 2", "=1+1"),
    ("two\nlines", "zwei\nZeilen"),
    ("a\ttab", "ein \\n Tab 😀"),
    ("2019", "2019"),
]


def sample_pairs(count=40):
    sides = [(DATA / f"train.{code}").read_text().splitlines()[11:] for code in ("en", "de")]
    return AWKWARD + [pair for pair in zip(*sides) if all(pair)][:count]


def as_table(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def as_json_lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def nested(pairs):
    return [{"translation": {"en": source, "de": target}} for source, target in pairs]


def as_tmx(pairs, encoding="UTF-8"):
    def variant(language, text):
        code = "<bpt i='1'>&lt;b&gt;</bpt>"
        return f'<tuv xml:lang="{language}"><seg>{code}<hi>{escape(text)}</hi></seg></tuv>'

    units = "".join(
        f"<tu><note>not text</note>{variant('DE', target)}\n{variant('en-US', source)}</tu>\n"
        for source, target in pairs
    )
    head = f'<?xml version="1.0" encoding="{encoding}"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n'
    return f'{head}<tmx version="1.4"><header srclang="en"/><body>\n{units}</body></tmx>\n'


def every_format(pairs):
    """Each file's bytes and its two fields, by its name."""
    rows = [("en", "de"), *pairs]
    names, paths = ("en", "de"), ("translation.en", "translation.de")
    json_lines = as_json_lines(nested(pairs))
    windows = {"lineterminator": "\r\n"}
    padded = [(*row, "") for row in [*rows, ("", ""), ("", "")]]
    return {
        "a.jsonl": (json_lines.encode(), paths),
        "a.json.gz": (gzip.compress(json_lines.encode()), paths),
        "notepad.jsonl": ((json_lines + "\n").replace("\n", "\r\n").encode("utf-8-sig"), paths),
        "array.json": (json.dumps(nested(pairs), indent=1, ensure_ascii=False).encode(), paths),
        "lists.json": (json.dumps(pairs).encode(), ("0", "1")),
        "a.csv": (as_table(rows).encode(), names),
        "excel.csv": (as_table(padded, **windows).encode("utf-8-sig"), names),
        "german-excel.csv": (as_table(rows, ";", **windows).encode("utf-8-sig"), names),
        "quoted.csv": (as_table(rows, quoting=csv.QUOTE_ALL).encode(), ("EN", "DE")),
        "a.tsv": (as_table(rows, "\t").encode(), names),
        "excel-unicode.txt": (as_table(rows, "\t", **windows).encode("utf-16"), names),
        "headless.tsv": (as_table([(7, *pair[::-1]) for pair in pairs], "\t").encode(), ("3", "2")),
        "a.tmx": (as_tmx(pairs).encode(), names),
        "trados.tmx": (as_tmx(pairs, "UTF-16").replace("\n", "\r\n").encode("utf-16"), names),
    }


def write_aligned(pairs, folder):
    paths = [folder / "aligned.en", folder / "aligned.de"]
    for path, side in zip(paths, zip(*pairs)):
        path.write_text("".join(text.replace("\n", " ") + "\n" for text in side))
    return paths


def one_file(section, path, source, target):
    """The overrides that replace a section's aligned files."""
    unset = "src_file_name:null,tgt_file_name:null"
    fields = f"src_field:'{source}',tgt_field:'{target}'"
    return [f"model.{section}={{{unset},file_name:'{path}',{fields}}}"]
