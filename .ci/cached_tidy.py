"""Runs clang-tidy on every compiled file, skipping those that passed with the same text before."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def fingerprint(entry: dict[str, str], settings: bytes) -> str:
    """Covers the flags, the file and all that it includes, but not where the clone lies."""
    words = shlex.split(entry["command"])
    flags = words[: words.index("-o")]
    text = subprocess.run(
        [*flags, "-E", "-P", "-C", "-dD", entry["file"]],
        cwd=entry["directory"],
        check=True,
        stdout=subprocess.PIPE,
    ).stdout
    portable = (" ".join(flags).encode() + text).replace(bytes(ROOT), b"")
    return hashlib.sha256(settings + portable).hexdigest()


def compiled_files(builds: list[Path]) -> list[dict[str, str]]:
    """Each file as the first build has it. clang-tidy cannot read what goes through nvcc."""
    entries: dict[str, dict[str, str]] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            if " -x cu " not in entry["command"]:
                # Each build has its own copy of a unity file, so they are told apart by their text.
                entries.setdefault(Path(entry["file"]).read_text(), entry)
    return list(entries.values())


def main(cache: Path, builds: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host CPU")[0]
    configs = [ROOT / ".clang-tidy", *sorted(ROOT.glob("*/.clang-tidy"))]
    settings = version + b"".join(path.read_bytes() for path in configs)

    def passes(entry: dict[str, str]) -> bool:
        stamp = cache / fingerprint(entry, settings)
        if stamp.exists():
            return True
        # The flags are GCC's, and clang does not know all of its warnings.
        result = subprocess.run(
            [
                "clang-tidy",
                "--quiet",
                "--extra-arg=-Wno-error",
                "-p",
                entry["directory"],
                entry["file"],
            ],
            capture_output=True,
            text=True,
        )
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    entries = compiled_files(builds)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(build) for build in sys.argv[2:]]))
