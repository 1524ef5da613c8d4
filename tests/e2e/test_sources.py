"""Rules of the source that no compiler checks."""

import re
from collections import Counter

from harness import ROOT

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.M | re.S)
NAMESPACE = re.compile(r"^namespace (\S+) \{", re.M)
TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: :[^;{]*)? \{", re.M)


def test_no_two_types_share_a_name():
    # The linker would silently give both the same std::vector.
    names = Counter()
    for path in [*(ROOT / "src").rglob("*.[ch]pp"), *(ROOT / "kernels").rglob("*.[ch]pp")]:
        text = UNNAMED_NAMESPACE.sub("", path.read_text(encoding="utf-8"))
        names.update((*NAMESPACE.findall(text)[:1], name) for name in TYPE.findall(text))
    assert ("proa", "Tensor") in names
    assert [name for name, count in names.items() if count > 1] == []
