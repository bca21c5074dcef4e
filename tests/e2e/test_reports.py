"""Reports on a release: verdicts, ranked rows, --baseline, --limit, tsv and Markdown.

Markdown is judged by what cmark-gfm, GitHub's own parser, makes of it.
"""
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from support import craft, need, probedump, run
from support.craft import descriptor


def stale(path, samples, whole=1000):
    path.parent.mkdir(parents=True, exist_ok=True)
    return craft.elf(path, stats=craft.stats(
        ("NumStaleProfileFunc", int(samples > 0)), ("TotalProfiledFunc", 4),
        ("MismatchedFunctionSamples", samples), ("TotalFunctionSamples", whole)))


def profile(path, **samples):
    path.write_text("".join(f"{name}:{total}:1\n 1: {total}\n !CFGChecksum: 1\n"
                            for name, total in samples.items()))
    return f"--check-profile={path}"


def build(path, **checksums):
    path.parent.mkdir(parents=True, exist_ok=True)
    return craft.elf(path, descriptors=b"".join(descriptor(*item) for item in checksums.items()))


class Page:
    def __init__(self, *arguments, **options):
        need("cmark-gfm")
        self.source = probedump("--format=markdown", *arguments, **options).stdout
        html = run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough",
                   input=self.source).stdout
        self.root = ElementTree.fromstring(f"<body>{html}</body>")

    def texts(self, tag):
        return ["".join(element.itertext()) for element in self.root.iter(tag)]

    def table(self, heading):
        """The rows of the first table with that heading, each as {heading: text}."""
        for table in self.root.iter("table"):
            headings, *rows = [["".join(cell.itertext()) for cell in row]
                               for row in table.iter("tr")]
            if heading in headings:
                return [dict(zip(headings, row)) for row in rows]


def test_stats_give_the_verdict_then_ratios_then_counters(tmp_path):
    text = probedump("--stats", stale(tmp_path / "a", 125)).stdout
    verdict, ratios, counters = text.split("\n\n")
    assert re.fullmatch(r"[^\n]*stale for 12\.5% of the 1,000 samples[^\n]*\.", verdict)
    assert "stale-functions" in ratios and "TotalProfiledFunc" in counters
    assert "none of" in probedump("--stats", stale(tmp_path / "a", 0)).lines[0]
    other = craft.elf(tmp_path / "a", stats=craft.stats(("Key", 1)))
    assert "do not say" in probedump("--stats", other).lines[0]


def test_many_files_give_one_ranked_row_each(tmp_path):
    for name, samples, whole in [("a", 0, 10), ("b", 300, 1000), ("c", 5, 10), ("d", 1, 10)]:
        stale(tmp_path / "tree" / name, samples, whole)
    text = probedump("--stats", "tree", cwd=tmp_path).stdout
    assert "3 of 4 files" in text.splitlines()[0]
    assert re.findall(r"tree/(\w) +(\S+)", text) == [
        ("c", "50.0%"), ("b", "30.0%"), ("d", "10.0%"), ("a", "0.0%")]
    text = probedump("--stats", "--total", "--limit=1", "tree", cwd=tmp_path).stdout
    assert "29.7% of the 1,030 samples" in text.splitlines()[0]
    assert re.findall(r"tree/(\w)", text) == ["c"] and "and 3 more" in text


def test_many_builds_rank_by_what_they_lose(tmp_path):
    option = profile(tmp_path / "p", f=10, g=90)
    build(tmp_path / "tree/a", f=2, g=1)
    build(tmp_path / "tree/b", f=1)
    assert re.findall(r"tree/(\w) +(\S+)", probedump(option, "tree", cwd=tmp_path).stdout) == [
        ("b", "90.0%"), ("a", "10.0%")]


def test_no_total_without_every_file(tmp_path):
    result = probedump("--stats", "--total", "--format=tsv", stale(tmp_path / "a", 1),
                       tmp_path / "absent", status=2)
    assert result.stdout and "(total)" not in result.stdout and "no total" in result.stderr


@pytest.mark.parametrize("condition, status", [
    ("stale-samples>+2%", 0), ("stale-samples>=+2%", 1), ("stale-samples > +1.999%", 1),
    ("stale-samples<+2%", 0), ("stale-samples>-1%", 1), ("stale-samples<-1%", 0),
    ("stale-samples>+89", 1), ("stale-samples>+90", 0), ("TotalFunctionSamples>+699", 1),
    ("TotalFunctionSamples>+700", 0), ("stale-callsites>+1%", 1), ("stale-samples>12%", 0)])
def test_condition_on_a_change_is_exact(tmp_path, condition, status):
    """From 30 of 300, which is 10%, to 120 of 1,000."""
    probedump(f"--baseline={stale(tmp_path / 'old', 30, 300)}", f"--fail-if={condition}",
              stale(tmp_path / "new", 120), status=status)


def test_fall_and_the_numbers_shown(tmp_path):
    ask = [f"--baseline={stale(tmp_path / 'old', 120)}", stale(tmp_path / "new", 30, 300)]
    probedump("--fail-if=stale-samples<-2%", *ask)
    assert "down 2.0 points from 12.0%" in probedump("--fail-if=stale-samples<=-2%", *ask,
                                                     status=1).stdout
    (gate,) = probedump("--fail-if=stale-samples>+0%", "--format=json", *ask).json("gate")
    assert gate["baseline"] == {"numerator": 120, "denominator": 1000}
    assert "--baseline" in probedump("--fail-if=stale-samples>+2%", ask[1], status=2).stderr


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("save", [
    str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n").rstrip(),
    lambda text: "".join(json.dumps(item, indent=2, sort_keys=True) + "\n"
                         for item in reversed(objects(text))),
    lambda text: json.dumps(objects(text), indent="\t")], ids=["plain", "crlf", "jq", "list"])
def test_baseline_as_json_equals_the_build(tmp_path, save):
    option = profile(tmp_path / "p", f=10, g=30, h=60)
    for version, checksum in [("old", 1), ("new", 2)]:
        build(tmp_path / version / "app", f=2, g=checksum)
        build(tmp_path / version / "lib.so", h=1)
    ask = [option, "--total", "--format=json"]
    (tmp_path / "main.json").write_text(save(probedump(*ask, "old", cwd=tmp_path).stdout))
    from_json, from_build = (
        probedump(*ask, f"--baseline={old}", "--fail-if=lost-samples>+29%", "new", cwd=tmp_path,
                  status=1) for old in ["main.json", "old"])
    assert from_json.stdout == from_build.stdout
    (gate,) = from_json.json("gate")
    assert (gate["value"], gate["baseline"]) == (40, {"numerator": 10, "denominator": 100})


def test_ratios_of_stats_and_of_a_profile_are_kept_apart(tmp_path):
    option = profile(tmp_path / "p", f=10)
    program = craft.elf(tmp_path / "a", descriptors=descriptor("f", 2), stats=craft.stats(
        ("MismatchedFunctionSamples", 1), ("TotalFunctionSamples", 7)))
    ratios = probedump("--stats", option, f"--baseline={program}", "--format=json",
                       program).json("ratio")
    assert {item["source"]: item["baseline"]["denominator"] for item in ratios
            if item["name"] == "stale-samples"} == {"stats": 7, "profile": 10}


def test_each_file_is_compared_with_its_earlier_self(tmp_path):
    for name, samples in [("a/app", 1), ("b/app", 2), ("libz.so.1.2", 3)]:
        stale(tmp_path / "old" / name, samples)
    for name in ["a/app", "b/app", "c/app", "libz.so.1.3", "other"]:
        stale(tmp_path / "new" / name, 0)
    gates = probedump("--baseline=old", "--fail-if=stale-samples>+1%", "--format=json", "new",
                      cwd=tmp_path, status=1).json("gate")
    assert [item["baseline"] and item["baseline"]["numerator"] for item in gates] == [
        1, 2, None, 3, None]
    assert [item["failed"] for item in gates] == [False, False, True, False, True]


@pytest.mark.parametrize("spoil, message", [
    (lambda text: "", "empty"), (lambda text: text[:-9], "not valid JSON"),
    (lambda text: '{"kind":"summary"}', "no ratios"),
    (lambda text: "stale-samples 1%", "JSON|json"),
    (lambda text: text.replace('"numerator":1,', '"numerator":-1,'), "not a count")])
def test_bad_baseline_is_refused(tmp_path, spoil, message):
    program = stale(tmp_path / "a", 1)
    (tmp_path / "old").write_text(spoil(probedump("--stats", "--format=json", program).stdout))
    result = probedump("--stats", f"--baseline={tmp_path}/old", program, status=2)
    assert re.search(message, result.stderr) and not result.stdout


def test_check_profile_as_tsv_and_its_limit(tmp_path):
    ask = [profile(tmp_path / "p", f=10, g=30, h=60), "--format=tsv", "a"]
    build(tmp_path / "a", f=2, h=1)
    rows = probedump(*ask, cwd=tmp_path).tsv()
    assert ["ratio", "lost-samples", "40", "100", "", "", "a"] in rows
    assert rows[-2:] == [[state, name, lost, "100", f"{craft.guid(name):#018x}", "", "a"]
                         for state, name, lost in [("missing", "g", "30"), ("stale", "f", "10")]]
    assert probedump(*ask, "--limit=1", cwd=tmp_path).tsv() == rows[:-1]


@pytest.mark.parametrize("limit, shown", [([], 10), (["--limit=3"], 3), (["--limit=all"], 25)])
def test_limit(tmp_path, limit, shown):
    option = profile(tmp_path / "p", **{f"gone{i}": 100 - i for i in range(25)})
    text = probedump(option, *limit, build(tmp_path / "a", main=1)).stdout
    assert re.findall(r"gone(\d+)", text) == [str(i) for i in range(shown)]
    probedump(option, "--limit=0", tmp_path / "a", status=2)


def test_json_has_the_build_id(case):
    program = case("manual") / "release"
    wanted = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    found = probedump("--summary", "--stats", "--verify", "--check-profile=app.prof",
                      "--fail-if=lost-samples>99%", "--format=json", program,
                      cwd=program.parent).json()
    assert {item["kind"] for item in found if item.get("build_id") == wanted} == {
        "summary", "stat", "ratio", "verification", "profile", "gate"}


def test_comment_for_a_pull_request(case, tmp_path):
    folder = case("manual")
    for tree, program in [("main", "app"), ("stage", "release")]:
        build(tmp_path / tree / "lib/other.so", unrelated=1)
        shutil.copy(folder / program, tmp_path / tree / "app")
    craft.elf(tmp_path / "stage/foreign")
    ask = [f"--check-profile={folder}/app.prof", "--total", "-l"]
    saved = probedump(*ask, "--format=json", "main", cwd=tmp_path).stdout
    (tmp_path / "main.json").write_text(saved)
    page = Page(*ask, "--baseline=main.json", "--fail-if=lost-samples>+2%", "stage/", cwd=tmp_path,
                status=1)
    counters = probedump("--stats", "--format=tsv", folder / "release").values()
    share = f"{counters['MismatchedFunctionSamples'] / counters['TotalFunctionSamples']:.1%}"
    assert page.root[0].tag == "h3" and "failed" in page.root[0].text
    assert f"up {share[:-1]} points from 0.0%" in page.texts("li")[0]
    (source,) = page.table("source file")
    assert source["source file"] == "app.c" and source["share"] == f"{share}\xa0" + "\u2588" * 10
    (function,) = page.table("function")
    assert re.fullmatch(r"work at app\.c:\d+", function["function"])
    assert len(page.table("call")) == 3 and "stage/foreign" in page.texts("details")[-1]
    assert "passed" in Page(*ask, "--baseline=main", "--fail-if=lost-samples>+2%", "main",
                            cwd=tmp_path).root[0].text


def test_markdown_says_what_a_changed_source_path_costs(tmp_path):
    page = Page(profile(tmp_path / "p", **{"_ZL1fv.__uniq.1": 30, "main": 70}),
                build(tmp_path / "a", **{"_ZL1fv.__uniq.2": 1, "main": 1}))
    assert page.table("function")[0]["function"] == "f; its source path seems to have changed"
    assert "of 1 static function changed, which loses 30.0%" in page.texts("p")[1]


def test_names_stay_text_in_markdown(tmp_path):
    name = "a|b\\|`c`<img/src=x>*d*__e__[f](http://g)@h#1&amp;"
    page = Page("-C", profile(tmp_path / "p", **{name: 5}), build(tmp_path / "a", main=2))
    (row,) = page.table("function")
    assert row["function"] == name.replace("\\", "\\\\").replace("`", "\\x60")
    assert not any(page.texts(tag) for tag in ["img", "a", "em"])


@pytest.mark.parametrize("line, status, opening, heading", [
    ("--stats release", 0, "stale for", "counter"),
    ("--stats release release.bolt", 0, "2 of 2 files", "file"),
    ("--diff=app release", 1, "The builds differ", "change"),
    ("--samples=perf.data --hot app", 0, "What ran most", "function"),
    ("--verify app", 0, "check passed", None),
    ("--stats release absent", 2, "incomplete", "file")])
def test_each_report_as_markdown(case, line, status, opening, heading):
    page = Page(*line.split(), cwd=case("manual"), status=status)
    assert opening in "".join(page.root[0].itertext())
    assert not heading or page.table(heading)
    assert not page.texts("pre") and "|" not in "".join(page.texts("p"))


def test_findings_and_errors_reach_the_comment(case, tmp_path):
    run("strip", case("manual") / "release", "-o", tmp_path / "stripped")
    page = Page("--verify", "stripped", "absent", cwd=tmp_path, status=2)
    assert any(text.startswith("remedy:") for text in page.texts("li"))
    assert any(text.startswith("absent: No such file") for text in page.texts("code"))


@pytest.mark.parametrize("gone, renamed", [(1000, 49), (50000, 0)])
def test_renames_count_against_a_baseline_of_a_larger_profile(tmp_path, gone, renamed):
    """1% or 50% was missing before, and 50% is now."""
    (tmp_path / "old.json").write_text(probedump(
        profile(tmp_path / "large", main=100000 - gone, gone=gone), "--format=json",
        build(tmp_path / "old", main=1)).stdout)
    (gate,) = probedump(
        profile(tmp_path / "p", **{"main": 50, "f.__uniq.1": 50}), "--baseline=old.json",
        "--fail-if=stale-samples>+2%", "--format=json",
        build(tmp_path / "new", **{"main": 1, "f.__uniq.2": 1}), cwd=tmp_path,
        status=int(renamed > 0)).json("gate")
    assert gate["value"] == renamed


def test_ratio_that_is_unknown_has_no_numbers_in_any_format(tmp_path):
    """Without DWARF, nothing shows whether the build still has `inner`."""
    (tmp_path / "p").write_text("f:40:1\n 1: 10\n 2: inner:30\n  1: 30\n")
    craft.elf(tmp_path / "a", [("f", craft.TEXT, 16)])
    ask = "--check-profile=p", "a"
    assert re.search("missing-samples +unknown", probedump(*ask, cwd=tmp_path).stdout)
    assert not probedump(*ask, "--format=tsv", cwd=tmp_path).stdout
    result = probedump(*ask, "--fail-if=missing-samples>1%", "--format=json", cwd=tmp_path,
                       status=1)
    assert not result.json("ratio") and result.json("gate")[0]["value"] is None
    assert "no ratios" in probedump(*ask, "--baseline=a", cwd=tmp_path, status=2).stderr


def release(folder, checksum=1):
    """A program and a library, in which f has `checksum`. The profile is for the checksum 1."""
    build(folder / "bin/app", main=1)
    build(folder / "lib/libf.so.1", f=checksum)
    return profile(folder.parent / "p", main=60, f=40)


def test_stored_check_of_a_directory_is_compared_with_a_directory(tmp_path):
    release(tmp_path / "old")
    (gate,) = probedump(release(tmp_path / "new", 2), "--store-check", "--in-place",
                        "--baseline=old", "--fail-if=lost-samples>+40%", "--format=json", "new",
                        cwd=tmp_path).json("gate")
    assert (gate["value"], gate["baseline"]) == (40, {"numerator": 0, "denominator": 100})


def test_total_of_several_files_is_not_compared_with_one_file(tmp_path):
    """Alone, the program lacks the 40% that the library loses now."""
    option = release(tmp_path / "new", 2)
    (tmp_path / "app.json").write_text(
        probedump(option, "--format=json", tmp_path / "new/bin/app").stdout)
    gate = option, "--total", "--baseline=app.json", "--fail-if=lost-samples>+2%"
    assert "write it with --total" in probedump(*gate, "new", cwd=tmp_path, status=1).stdout
    probedump(*gate, "new/bin", cwd=tmp_path)


@pytest.mark.parametrize("baseline", ["old.a", "old.json"])
def test_archive_is_compared_with_the_sum_of_its_earlier_members(tmp_path, baseline):
    for name, samples in [("old", 10), ("new", 50)]:
        run("ar", "rcS", tmp_path / f"{name}.a", stale(tmp_path / "a.o", samples, 100),
            stale(tmp_path / "b.o", 20, 900), stale(tmp_path / "cold.o", 0, 0))
    (tmp_path / "old.json").write_text(
        probedump("--stats", "--format=json", tmp_path / "old.a").stdout)
    gates = probedump(f"--baseline={baseline}", "--fail-if=stale-samples>+4%", "--format=json",
                      "--fail-if=MismatchedFunctionSamples>+40", "new.a", cwd=tmp_path).json("gate")
    assert [gate["baseline"] for gate in gates] == [
        {"numerator": 30, "denominator": 1000}, {"numerator": 30, "denominator": None}]


@pytest.mark.parametrize("baseline", ["old", "old.json"])
@pytest.mark.parametrize("on_stats", [False, True], ids=["profile", "stats"])
def test_baseline_with_a_stripped_file_is_refused(tmp_path, baseline, on_stats):
    """share/app is another maker's, and only happens to have the program's name."""
    for name in ["old", "new"]:
        report = release(tmp_path / name)
        if on_stats:
            report = "--stats"
            stale(tmp_path / name / "bin/app", 0)
            stale(tmp_path / name / "lib/libf.so.1", 0)
        (tmp_path / name / "share").mkdir()
        craft.elf(tmp_path / name / "share/app")

    def gate(*files, status):
        (tmp_path / "old.json").write_text(
            probedump(report, "--total", "--format=json", "old", cwd=tmp_path).stdout)
        return probedump(*([] if on_stats else [report]), f"--baseline={baseline}",
                         "--fail-if=stale-samples>+2%", *files, cwd=tmp_path, status=status)

    assert not gate("--total", "new", status=0).stderr
    (tmp_path / "old/lib/libf.so.1").unlink()
    craft.elf(tmp_path / "old/lib/libf.so.0")
    assert "old/lib/libf.so.0" in gate("--total", "new", status=2).stderr
    assert "neither probes nor stats" in gate("new/lib/libf.so.1", status=1).stdout
