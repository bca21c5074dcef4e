"""scripts/abi, against made-up earlier releases from which today's library differs."""
import re

import pytest
from support import ROOT, need, run

# It reads the gcc build, as the tests of the package do.
pytestmark = pytest.mark.packaging

LAST_MEMBER = r"<data-member [^>]*>\s*<var-decl name='threads'[^>]*>\s*</data-member>"


def test_only_growth_passes(tmp_path):
    need("abidiff")
    for pattern, earlier, status in [
            (LAST_MEMBER, "", 0),
            ("PROBEDUMP_PIN = 1\n", "", 0),
            ("var-decl name='(type|placement)'",
             lambda m: f"var-decl name='{'type' if m[1] != 'type' else 'placement'}'", 1),
            (LAST_MEMBER, lambda m: m[0] + m[0].replace("threads", "x").replace("256", "320"), 1),
            ("probedump_close", "probedump_shut", 1),
            (r"(<function-decl name='probedump_ratio'.*\n)(.*\n)", r"\1\2\2", 1),
            ("PROBEDUMP_GUESS = 1", "PROBEDUMP_GUESS = 7", 1)]:
        changes = 0
        for file in ROOT.glob("tests/data/libprobedump.*"):
            text, count = re.subn(pattern, earlier, file.read_text())
            (tmp_path / file.name).write_text(text)
            changes += count
        assert changes, pattern
        run(ROOT / "scripts/abi", tmp_path / "libprobedump", status=status)
