"""Editing stats. Results are read from the section's bytes."""
import base64

import pytest
from support import craft, probedump, run, section_bytes, sections

MODULES = [("NumStaleProfileFunc", 1), ("TotalProfiledFunc", 8), ("NumStaleProfileFunc", 2),
           ("TotalProfiledFunc", 4)]
SUMS = {"NumStaleProfileFunc": 3, "TotalProfiledFunc": 12}


def pairs_of(path):
    data, fields = section_bytes(path, ".llvm_stats"), []
    while data:
        fields.append(data[1:1 + data[0]])
        data = data[1 + data[0]:]
    return [(key.decode(), int(base64.b64decode(value)))
            for key, value in zip(fields[::2], fields[1::2])]


def sums_of(path):
    pairs = pairs_of(path)
    return {key: sum(value for other, value in pairs if other == key) for key, _ in pairs}


@pytest.fixture
def program(tmp_path):
    return craft.elf(tmp_path / "in", stats=craft.stats(*MODULES))


@pytest.mark.parametrize("edits, expected", [
    (["--set-stat=TotalProfiledFunc=5"], {**SUMS, "TotalProfiledFunc": 5}),
    (["--set-stat=TotalProfiledFunc=0"], {**SUMS, "TotalProfiledFunc": 0}),
    (["--set-stat=New=18446744073709551615"], {**SUMS, "New": 2**64 - 1}),
    (["--add-stat=TotalProfiledFunc=30", "--add-stat=New=2"],
     {**SUMS, "TotalProfiledFunc": 42, "New": 2}),
    (["--remove-stat=NumStaleProfileFunc"], {"TotalProfiledFunc": 12}),
    (["--set-stat=A=1", "--add-stat=A=2", "--set-stat=B=1", "--remove-stat=B"], {**SUMS, "A": 3})])
def test_edits(program, tmp_path, edits, expected):
    before = program.read_bytes()
    result = probedump(*edits, program, "-o", tmp_path / "out")
    assert sums_of(tmp_path / "out") == expected
    assert result.stderr and not result.stdout and program.read_bytes() == before


def test_merge(program, tmp_path):
    assert not probedump("--merge-stats", "-q", program, "-o", tmp_path / "out").stderr
    assert pairs_of(tmp_path / "out") == list(SUMS.items())


@pytest.mark.parametrize("target", craft.TARGETS, ids=str)
@pytest.mark.parametrize("stats", [None, craft.stats(("Key", 1))], ids=["absent", "present"])
def test_every_class_and_byte_order(tmp_path, target, stats):
    path = target.elf(tmp_path / "in", stats=stats)
    probedump("--set-stat=Key=1234567890123", "--in-place", path)
    assert sums_of(path) == {"Key": 1234567890123}


@pytest.mark.parametrize("text", [
    "A=1\nB=2\n", "\ufeffA=1\r\n\r\nB = 2", "# from the build\nA\t1\tx.out\nB\t2\tx.out\n",
    "A\t=\t1\nB\t2 # why\n", "A\t1\tx.out\t1\nB\t1\tx.out\t1\nB\t1\tx.out\t2\n",
    "sep=,\nA,1,x.out,\n,,,\nB,2,x.out,\n", '"# a; title";;\n"A";"1";"x,""y"";z"\nB; 2\n',
    '"A"\t"1"\t"x.out"\n"B"\t2\n', '"A=1",,\nB=2 # one, 3;\n'],
    ids=["clean", "typed", "tsv", "tabs", "per-module", "commas", "semicolons", "quotes",
         "one-column"])
def test_stats_from(program, tmp_path, text):
    probedump("--stats-from=-", program, "-o", tmp_path / "out", input=text)
    assert sums_of(tmp_path / "out") == {**SUMS, "A": 1, "B": 2}


@pytest.mark.parametrize("line", ["B", "B=", "B=-1", "B=1x", "=4", "B=18446744073709551616",
                                  "key\tvalue", '"B"=1', "B\\q\t1", "\x1b[1mB\t1",
                                  "A=2", "Total\t1\t", "Grand Total\t9", "SUM:\t1",
                                  "#N/A\t1", '"#N/A",1', "B,1,234", "B=1,234,567", "B;1,5",
                                  'B,"1,234"', "Total;1;", "Stats of May, 2026"])
def test_bad_line_is_named_and_nothing_is_written(program, tmp_path, line):
    (tmp_path / "list").write_text(f"A=1\n{line}\n")
    result = probedump("--stats-from=list", program, "-o", "out", cwd=tmp_path, status=2)
    assert "list:2: " in result.stderr and not (tmp_path / "out").exists()


def test_dry_run_reports_and_writes_nothing(program):
    before = program.read_bytes()
    (change,) = probedump("--add-stat=TotalProfiledFunc=1", "--dry-run", "--format=json",
                          program).json("stat-change")
    assert (change["key"], change["old"], change["new"]) == ("TotalProfiledFunc", 12, 13)
    assert program.read_bytes() == before


def test_edit_that_changes_nothing_gives_the_same_file(program, tmp_path):
    probedump("--set-stat=TotalProfiledFunc=12", program, "-o", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == program.read_bytes()


def test_repeated_edits_do_not_grow_the_file_or_keep_old_contents(case, tmp_path):
    path, sizes = tmp_path / "a.out", set()
    probedump("--set-stat=Secret=1", case("containers") / "base", "-o", path)
    probedump("--remove-stat=Secret", "--in-place", path)
    assert b"Secret" not in path.read_bytes()
    for value in [10**18, 1] * 3:
        probedump(f"--set-stat=Key={value}", "--in-place", path)
        sizes.add((value, path.stat().st_size))
    assert len(sizes) == 2


@pytest.mark.parametrize("name", ["zlib", "zstd"])
def test_compressed_section(case, tmp_path, name):
    folder = case("containers")
    probedump("--set-stat=Key=7", folder / name, "-o", tmp_path / "out")
    assert probedump("--stats", "--format=tsv", tmp_path / "out").values() == {
        **sums_of(folder / "base"), "Key": 7}


def test_more_than_65280_sections(case, tmp_path):
    original = case("many_sections") / "many.o"
    probedump("--set-stat=Key=7", original, "-o", tmp_path / "out.o")
    assert sums_of(tmp_path / "out.o") == {"Key": 7}
    assert len(sections(tmp_path / "out.o")) == len(sections(original)) + 1 > 65280


@pytest.mark.parametrize("arguments", [
    ["--set-stat=A=1"], ["--in-place"], ["-o", "out"], ["--set-stat=A", "--in-place"],
    ["--set-stat=A=1", "--in-place", "-o", "out"], ["--set-stat=A=1", "-o", "out", "other"],
    ["--pin", "--remove-probes", "--in-place"], ["--unmapped=delete", "--pin", "--in-place"],
    ["--pin", "--function=f", "--in-place"]], ids=" ".join)
def test_bad_usage(program, tmp_path, arguments):
    before = program.read_bytes()
    probedump(*arguments, program, cwd=tmp_path, status=2)
    assert list(tmp_path.iterdir()) == [program] and program.read_bytes() == before


def test_any_key_survives_the_listing_and_its_return(program, tmp_path):
    odd = [("tab\there", 1), ("back\\slash", 2), ("bell\a", 3)]
    listing = probedump("--stats", "--format=tsv",
                        craft.elf(tmp_path / "odd", stats=craft.stats(*odd))).stdout
    probedump("--stats-from=-", "--in-place", program, input=listing)
    assert sums_of(program) == {**SUMS, **dict(odd)}


def test_rows_of_several_files_need_their_total(program, tmp_path):
    files = [craft.elf(tmp_path / str(n), stats=craft.stats(("Total", n))) for n in [1, 2]]
    for total, status in [([], 2), (["--total"], 0)]:
        listing = probedump("--stats", "--format=tsv", *total, *files).stdout
        result = probedump("--stats-from=-", "--in-place", program, input=listing, status=status)
        assert "warning" not in result.stderr
    assert sums_of(program) == {**SUMS, "Total": 3}


def test_empty_list_is_refused(program):
    assert "no stats" in probedump("--stats-from=-", "--in-place", program, input="",
                                   status=2).stderr


def test_merge_does_not_make_an_unknown_ratio_known(tmp_path):
    by_lines = [("TotalProfiledCallsites", 4), ("MismatchedCallsiteSamples", 9)]
    path = craft.elf(tmp_path / "in",
                     stats=craft.stats(("TotalFunctionSamples", 10), *by_lines, *by_lines))
    assert "too high" in probedump("--merge-stats", "--in-place", path, status=2).stderr


def test_second_count_of_lto_goes_only_with_an_edit_of_clangs_keys(tmp_path):
    def modules(*samples):
        return [pair for count in samples
                for pair in [("TotalFunctionSamples", count), ("TotalProfiledCallsites", 1)]]
    path = craft.elf(tmp_path / "in", stats=craft.stats(*modules(10, 10, 25, 25)))
    probedump("--set-stat=Build=7", "--in-place", path)
    assert pairs_of(path) == [*modules(10, 10, 25, 25), ("Build", 7)]
    assert "dropped" in probedump("--add-stat=TotalFunctionSamples=1", "--in-place", path).stderr
    assert pairs_of(path) == [*modules(11, 25), ("Build", 7)]
    craft.elf(path, stats=craft.stats(*modules(10, 10, 25, 25, 400)))
    assert "twice" in probedump("--merge-stats", "--in-place", path, status=2).stderr


def test_stats_in_the_debug_file_are_not_hidden(case, tmp_path):
    base = case("containers") / "base"
    run("eu-strip", "-f", "app.debug", "-o", "app", base, cwd=tmp_path)
    assert not section_bytes(tmp_path / "app", ".llvm_stats")
    probedump("--set-stat=Key=7", "--in-place", tmp_path / "app")
    assert sums_of(tmp_path / "app") == {**sums_of(base), "Key": 7} != {"Key": 7}


def test_new_key_of_clangs_joins_the_last_module(program):
    probedump("--set-stat=TotalFunctionSamples=9", "--set-stat=MismatchedFunctionSamples=1",
              "--in-place", program)
    assert pairs_of(program) == [*MODULES, ("MismatchedFunctionSamples", 1),
                                 ("TotalFunctionSamples", 9)]


@pytest.mark.parametrize("pairs, edit, message", [
    ([("A", 2**64 - 1)], "--add-stat=A=1", "would pass"),
    ([("A", 2**63), ("A", 2**63)], "--merge-stats", "would pass"),
    ([("A", b"junk")], "--add-stat=A=1", "not a number")])
def test_sum_that_cannot_be_stored(tmp_path, pairs, edit, message):
    path = craft.elf(tmp_path / "in", stats=craft.stats(*pairs))
    assert message in probedump(edit, "--in-place", path, status=2).stderr
    assert section_bytes(path, ".llvm_stats") == craft.stats(*pairs)


def test_merge_keeps_a_value_that_is_no_number(tmp_path):
    path = craft.elf(tmp_path / "in", stats=craft.stats(("A", 1), ("B", b"junk"), ("A", 2)))
    probedump("--merge-stats", "--in-place", path)
    assert section_bytes(path, ".llvm_stats") == craft.stats(("A", 3), ("B", b"junk"))


def test_lines_that_end_in_cr_alone_are_not_read_as_one(program):
    assert "CR alone" in probedump("--stats-from=-", "--in-place", program, status=2,
                                   input="A\t1\tx.out\rB\t2\tx.out\r").stderr
