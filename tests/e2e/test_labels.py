"""Labels: text in .llvm_stats."""
import base64

import pytest
from support import craft, probedump, section_bytes
from support.craft import TEXT, descriptor, probe, record

COUNTERS = [("MismatchedFunctionSamples", 1), ("TotalFunctionSamples", 8)]


def label(key, text):
    return key, base64.b64encode(f'"{text}"'.encode())


def holds(path, *pairs):
    return section_bytes(path, ".llvm_stats") == craft.stats(*pairs)


@pytest.fixture
def program(tmp_path):
    return craft.elf(tmp_path / "app", [("f", TEXT, 16)], record("f", [probe(1)]), descriptor("f"),
                     craft.stats(*COUNTERS))


@pytest.mark.parametrize("text", ["ab12cd", "0012345", ' a="b"\t\\ # é\n', '"quoted"'])
def test_label_is_stored_shown_and_copied(program, tmp_path, text):
    result = probedump("-q", f"--set-label=Commit={text}", "--verify", "--in-place", program)
    assert holds(program, *COUNTERS, label("Commit", text)) and not result.stderr
    shown = probedump("--stats", "--format=json", program)
    assert [(row["key"], row["text"]) for row in shown.json("label")] == [("Commit", text)]
    assert len(shown.json("stat")) == len(COUNTERS) and not shown.stderr
    other = craft.elf(tmp_path / "other")
    probedump("--stats-from=-", "--in-place", other,
              input=probedump("--stats", "--format=tsv", program).stdout)
    assert holds(other, *COUNTERS, label("Commit", text))


@pytest.mark.parametrize("format", ["text", "markdown", "tsv", "json"])
@pytest.mark.parametrize("options", [["a"], ["."], [".", "--total"], ["a", "--per-module"]],
                         ids=" ".join)
def test_digits_are_never_summed(tmp_path, format, options):
    for name in "ab":
        craft.elf(tmp_path / name, stats=craft.stats(*[*COUNTERS, label("Commit", "04321")] * 2))
    shown = probedump("--stats", f"--format={format}", *options, cwd=tmp_path).stdout
    assert "04321" in shown and not {"8642", "8,642", "17284", "17,284"} & set(shown.split())


def test_total_lists_each_different_text_once(tmp_path):
    for name, text in [("a", "1"), ("b", "2"), ("c", "1")]:
        craft.elf(tmp_path / name, stats=craft.stats(label("Commit", text)))
    rows = probedump("--stats", "--total", "--format=json", tmp_path).json("label")
    assert [row["text"] for row in rows if row["file"] == "(total)"] == ["1", "2"]


@pytest.mark.parametrize("edits, after", [
    (["--set-label=A=new"], [("B", 1), label("A", "new")]),
    (["--set-label=A=old"], None), (["--remove-stat=A"], [("B", 1)]),
    (["--set-stat=A=0"], [("B", 1), ("A", 0)]), (["--merge-stats"], [("B", 1), label("A", "old")]),
    (["--set-label=B=1"], [label("A", "old"), label("A", "old"), label("B", "1")])], ids=str)
def test_edits_of_a_label(tmp_path, edits, after):
    before = [label("A", "old"), ("B", 1), label("A", "old")]
    path = craft.elf(tmp_path / "app", stats=craft.stats(*before))
    probedump(*edits, "--in-place", path)
    assert holds(path, *(after or before))


def test_change_is_reported(program):
    probedump("--set-label=A=1", "--in-place", program)
    edit = ["--set-label=A=2", "--dry-run", program]
    assert 'A: "1" -> "2"' in probedump(*edit).stdout
    (change,) = probedump(*edit, "--format=json").json("stat-change")
    assert (change["old"], change["new"]) == ("1", "2")


@pytest.mark.parametrize("edits", [
    "--add-stat=A=1", "--set-label=B=1 --add-stat=B=1", "--set-label=TotalFunctionSamples=x",
    "--set-label=B=", "--set-label=B", "--set-label==x"])
def test_refusals(tmp_path, edits):
    path = craft.elf(tmp_path / "app", stats=craft.stats(label("A", "1")))
    probedump(*edits.split(), "--in-place", path, status=2)
    assert holds(path, label("A", "1"))


def test_label_is_nothing_to_check(program, tmp_path):
    foreign = craft.elf(tmp_path / "foreign")
    gate = ["--fail-if=stale-samples>50%", "--format=json"]
    result = probedump("--set-label=Commit=7", *gate, "--verify", "--in-place", tmp_path)
    assert holds(foreign, label("Commit", "7")) and len(result.json("passed-over")) == 1
    probedump("--fail-if=Commit>9", program, status=1)
    probedump("--verify", foreign, status=1)
    probedump(*gate, "--total", program, foreign, status=1)


@pytest.mark.parametrize("edits, added", [([], []), (["--set-label=Tier=a"], [label("Tier", "a")])])
def test_stats_are_restored_beside_what_was_set_after_strip(program, tmp_path, edits, added):
    probedump("--set-label=Commit=old", "--set-stat=Build=1", "--in-place", program)
    shipped = craft.elf(tmp_path / "shipped", [("f", TEXT, 16)],
                        stats=craft.stats(("Build", 2), label("Commit", "new")))
    for _ in range(2):
        probedump(f"--probes-from={program}", *edits, "--in-place", shipped)
        assert holds(shipped, *COUNTERS, ("Build", 2), label("Commit", "new"), *added)
