"""scripts/compare tells an added field from a changed result."""
import sys

import pytest
from support import ROOT

sys.path.append(str(ROOT / "scripts"))

from comparison.differences import of_output  # noqa: E402 (after the line above)

PROBE = '{"kind":"probe","placement":"exact","at":[{"index":1}]}\n'
STAT = '{"kind":"stat","value":1}\n'


@pytest.mark.parametrize("form, old, new, expected", [
    ("json", PROBE, PROBE, {}),
    ("json", PROBE, PROBE.replace("1}", '1,"line":2}'), {"field probe.at[].line": True}),
    ("json", PROBE, PROBE.replace("exact", "guess"),
     {"probe.placement changed from exact to guess": False}),
    ("json", STAT, STAT.replace("1", "true"), {"stat.value changed from a number to true": False}),
    ("json", STAT, '{"kind":"stat"}\n', {"stat.value is gone": False}),
    ("json", PROBE + STAT, PROBE, {"fewer objects of kind stat": False}),
    ("json", PROBE + STAT, STAT + PROBE, {"the objects are in another order": False}),
    ("json", STAT, "{\n", {"the output is not JSON": False}),
    ("tsv", "a\t1\n", "a\t1\tx\n", {"3 columns, not 2": True}),
    ("tsv", "a\t1\n", "a\t2\n", {"column 2 changed": False}),
    ("tsv", "a\t1\n", "a\t1\nb\t1\n", {"more rows": False}),
    ("llvm", "a\n", "a \n", {"the bytes of the output differ": False}),
    ("text", "a\n", "b\n", {})])
def test_differences_are_named(form, old, new, expected):
    found = of_output(form, old.encode(), new.encode())
    assert {item.text: item.is_addition for item in found} == expected
