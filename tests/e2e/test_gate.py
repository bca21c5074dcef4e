"""--fail-if, --check-profile and --diff."""
import re

import pytest
from support import craft, probedump, run
from support.craft import TEXT, descriptor, probe, record

EIGHTH = [("NumStaleProfileFunc", 1), ("TotalProfiledFunc", 8)]


def with_stats(path, *pairs):
    return craft.elf(path, stats=craft.stats(*pairs))


@pytest.mark.parametrize("condition, status", [
    ("stale-functions>12%", 1), ("stale-functions>12.5%", 0), ("stale-functions>=12.5%", 1),
    ("stale-functions<12.5%", 0), ("stale-functions <= 12.5 %", 1), ("TotalProfiledFunc<8", 0),
    ("TotalProfiledFunc>7", 1), ("stale-samples>99%", 1), ("Absent>0", 1),
    ("stale-functions", 2), ("stale-functions>x", 2), (">1", 2), ("missing-samples>1%", 1)])
def test_conditions(tmp_path, condition, status):
    result = probedump(f"--fail-if={condition}", with_stats(tmp_path / "a", *EIGHTH), status=status)
    assert condition in result.stdout + result.stderr


def test_failure_gives_the_numbers(tmp_path):
    options = ["--fail-if=stale-functions>1%", with_stats(tmp_path / "a", *EIGHTH)]
    assert "1/8" in probedump(*options, status=1).stdout
    (ratio,) = probedump("--format=json", *options, status=1).json("ratio")
    assert (ratio["name"], ratio["numerator"], ratio["denominator"]) == ("stale-functions", 1, 8)


@pytest.mark.parametrize("stats", [
    None, craft.stats(("NumStaleProfileFunc", 0), ("TotalProfiledFunc", 0)),
    craft.stats(("NumStaleProfileFunc", 0))], ids=["no-section", "0/0", "no-denominator"])
def test_what_cannot_be_computed_fails(tmp_path, stats):
    (gate,) = probedump("--fail-if=stale-functions>5%", "--format=json",
                        craft.elf(tmp_path / "a", stats=stats), status=1).json("gate")
    assert gate["failed"] and gate["unknown"]


def test_total_sums_both_generations_of_keys(tmp_path):
    files = [with_stats(tmp_path / "new", *EIGHTH),
             with_stats(tmp_path / "old", ("NumMismatchedFuncHash", 2), ("TotalProfiledFunc", 2))]
    probedump("--fail-if=stale-functions>30%", *files, status=1)
    probedump("--fail-if=stale-functions>30%", "--total", *files)
    probedump("--fail-if=stale-functions>=30%", "--total", *files, status=1)
    probedump("--fail-if=stale-functions>30%", "--total", *files, tmp_path / "absent", status=2)


def test_modules_that_lto_counted_twice_count_once(case):
    folder = case("profile_loop") / "changed"
    (stale, functions), (_, samples) = reported(folder / "stale-thinlto.log")
    sums = probedump("--stats", "--format=tsv", folder / "stale-thinlto-twice").values()
    assert (sums["TotalProfiledFunc"], sums["TotalFunctionSamples"]) == (functions, samples)
    probedump(f"--fail-if=stale-functions>{stale}", folder / "stale-thinlto-twice")


@pytest.mark.parametrize("samples, total", [
    ([10, 10, 25, 24, 7, 7], 42), ([10, 25, 35], 35), ([10, 10, 25], 45), ([10, 25, 30], 65),
    ([90, 10, 10, 25, 25], None)], ids=["thin", "full", "chance", "no-lto", "mixed"])
def test_repeats_of_lto_are_dropped_or_refused(tmp_path, samples, total):
    program = with_stats(tmp_path / "a", *(
        pair for count in samples
        for pair in [("TotalFunctionSamples", count), ("TotalProfiledCallsites", 1)]))
    result = probedump("--stats", "--format=tsv", program, status=0 if total else 2)
    assert result.values().get("TotalFunctionSamples") == total


def check(profile, *arguments):
    result = probedump(f"--check-profile={profile}", "--format=json", *arguments)
    return ({item["name"]: (item["numerator"], item["denominator"])
             for item in result.json("ratio")},
            result.json("profile-function"))


def reported(log):
    numbers = re.search(r"\((\d+)/(\d+)\) of functions.*?\((\d+)/(\d+)\)", log.read_text()).groups()
    return tuple(map(int, numbers[:2])), tuple(map(int, numbers[2:]))


FORMS = pytest.mark.parametrize("form", [
    ["--text"], ["--extbinary"], ["--extbinary", "--compress-all-sections"],
    ["--extbinary", "--use-md5"]], ids=" ".join)


def converted(profile, form, folder):
    run("llvm-profdata-22", "merge", "--sample", *form, profile, "-o", folder / "converted")
    return folder / "converted"


@FORMS
@pytest.mark.parametrize("log", ["stale-flat.log", "stale-clang19.log"])
def test_predicts_what_clang_reports(case, tmp_path, form, log):
    folder = case("profile_loop")
    ratios, _ = check(converted(folder / "flat.prof", form, tmp_path), folder / "changed/app")
    assert (ratios["stale-functions"],
            ratios["stale-samples"]) == reported(folder / "changed" / log)


@FORMS
@pytest.mark.parametrize("name", ["cs-nested", "cs-raw"])
def test_reports_the_loss_that_clang_omits(case, tmp_path, form, name):
    folder = case("profile_loop")
    ratios, lost = check(converted(folder / f"{name}.prof", form, tmp_path),
                         folder / "changed/app")
    assert reported(folder / f"changed/stale-{name}.log")[0][0] == 0
    # With MD5 names the static functions are lost too.
    assert (ratios == check(folder / f"{name}.prof",
                            folder / "changed/app")[0]) == ("--use-md5" not in form)
    edited = re.findall(r"\b(?:work|leaf)\]:(\d+):", (folder / "cs-raw.prof").read_text())
    assert ratios["stale-functions"][0] == 2
    assert ratios["lost-samples"][0] >= sum(map(int, edited)) > 0
    assert lost[0]["function"] == "work"


def test_missing_function_and_its_likely_new_name(case):
    folder = case("profile_loop")
    ratios, lost = check(folder / "flat.prof", folder / "changed/app")
    total = int(re.search(r"^op_mul:(\d+)", (folder / "flat.prof").read_text(), re.M)[1])
    assert (ratios["missing-functions"][0], ratios["missing-samples"][0]) == (1, total)
    assert (lost[-1]["function"], lost[-1]["rename"]["function"]) == ("op_mul", "op_times")
    for program, status in [("changed/app", 1), ("app", 0)]:
        probedump("--check-profile=flat.prof", "--fail-if=missing-samples>0%", program, cwd=folder,
                  status=status)


def test_changed_build_path_is_pointed_out(tmp_path):
    (tmp_path / "p").write_text("_ZL1fv.__uniq.1:9:1\n 1: 9\n !CFGChecksum: 5\n")
    program = craft.elf(tmp_path / "a.o", descriptors=descriptor("_ZL1fv.__uniq.2", 6))
    assert check(tmp_path / "p", program)[1][0]["rename"]["function"] == "_ZL1fv.__uniq.2"


def test_profile_as_users_save_it(case, tmp_path):
    folder = case("profile_loop")
    text = (folder / "flat.prof").read_text()
    (tmp_path / "p").write_bytes(("\ufeff# saved\n\n" + text.rstrip()).replace("\n",
                                                                               "\r\n").encode())
    assert check(tmp_path / "p", folder / "changed/app") == check(folder / "flat.prof",
                                                                  folder / "changed/app")


def test_line_based_profile_can_only_show_missing_functions(case):
    folder = case("profile_loop")
    result = probedump("--check-profile=lines.prof", "app-lines", "--fail-if=missing-samples>0%",
                       cwd=folder)
    assert "checksum" in result.stdout
    probedump("--check-profile=lines.prof", "app-lines", "--fail-if=stale-samples>50%", cwd=folder,
              status=1)


@pytest.mark.parametrize("contents, message", [
    (b"f:1:1\n 1: 1\n x\n", "p:3: "), (b" 1: 1\n", "p:1: "), (b"f:1\n", "p:1: "),
    (b"\xfflprofi\x81" + bytes(64), "instrumentation"), (b"adcg*704" + bytes(64), "gcov"),
    (b"PERFILE2" + bytes(64), "perf")])
def test_malformed_profile_or_another_kind(case, tmp_path, contents, message):
    (tmp_path / "p").write_bytes(contents)
    result = probedump("--check-profile=p", case("builds") / "exe", cwd=tmp_path, status=2)
    assert message in result.stderr and not result.stdout


def test_truncated_binary_profile(case, tmp_path):
    folder = case("profile_loop")
    image = converted(folder / "flat.prof", ["--extbinary"], tmp_path).read_bytes()
    for size in range(12, len(image), 37):
        (tmp_path / "p").write_bytes(image[:size])
        assert "+0x" in probedump(f"--check-profile={tmp_path}/p", folder / "app", status=2).stderr


def changes(old, new, status):
    return {(item["change"], item["function"]) for item in
            probedump(f"--diff={old}", "--format=json", new, status=status).json("diff-function")}


def test_diff_names_what_was_edited(case):
    folder = case("profile_loop")
    assert changes(folder / "app", folder / "changed/app", 1) == {
        ("added", "op_times"), ("removed", "op_mul"), ("checksum", "work"), ("checksum", "leaf")}
    text = probedump(f"--diff={folder}/fresh", folder / "changed/stale-flat", status=1).stdout
    assert re.search(r"NumStaleProfileFunc +0 +2\n", text)


def test_moved_addresses_and_other_inlining_are_no_difference(case, tmp_path):
    assert not changes(case("postlink") / "base", case("postlink") / "ordered", 0)
    old, new = (craft.elf(tmp_path / name, [("f", TEXT, 8)], record("f", [probe(1)], inlined),
                          descriptor("f") + descriptor("g"))
                for name, inlined in [("old", []), ("new", [(2, record("g", [probe(1)]))])])
    assert ("code", "f") in changes(old, new, 0)


@pytest.mark.parametrize("old_clang, warns", [(16, True), (22, False)])
def test_diff_warns_of_compilers_that_number_differently(tmp_path, old_clang, warns):
    for name, version in [("old", old_clang), ("new", 22)]:
        (tmp_path / "comment").write_bytes(f"clang version {version}.0.0\0".encode())
        craft.elf(tmp_path / name, [("f", TEXT, 8)], record("f", [probe(1)]), descriptor("f"))
        run("objcopy", "--add-section", ".comment=comment", name, cwd=tmp_path)
    assert ("clang" in probedump("--diff=old", "new", cwd=tmp_path).stderr) == warns


def profile_of(path, *functions):
    path.write_text("".join(f"{name}:{total}:1\n 1: {total}\n !CFGChecksum: 1\n"
                            for name, total in functions))
    return f"--check-profile={path}"


@pytest.mark.parametrize("now, status", [("g", 0), ("f.__uniq.2", 1)], ids=["deleted", "moved"])
def test_stale_samples_has_renamed_functions_and_not_deleted_ones(tmp_path, now, status):
    option = profile_of(tmp_path / "p", ("main", 40), ("f.__uniq.1", 60))
    program = craft.elf(tmp_path / "a", descriptors=descriptor("main") + descriptor(now))
    result = probedump(option, "--fail-if=stale-samples>5%", "--format=json", program,
                       status=status)
    (gate,) = result.json("gate")
    assert (gate["value"], gate["denominator"]) == ((60, 100) if status else (0, 40))
    assert not result.stderr


def test_strip_does_not_hide_a_rename_that_only_a_call_shows(tmp_path):
    """Of the profile's 100 samples, 60 are in the function that was renamed."""
    run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "-xc", "-", "-o", tmp_path / "app",
        input="""volatile int sink;
                 __attribute__((noinline)) void now(int x) { sink = x; }
                 int main(int count, char **arguments) { now(count); return 0; }""")
    (tmp_path / "p").write_text("main:40:1\n 1: 20\n 2: 20 old:20\n !CFGChecksum: 281479271677951\n"
                                "old:60:20\n 1: 60\n !CFGChecksum: 4294967295\n")
    (tmp_path / "stage").mkdir()
    probedump("--pin", "app", "-o", "stage/app", cwd=tmp_path)
    run("strip", tmp_path / "stage/app")
    for files, reason in [(["app"], "60 of renamed"), (["stage/app"], "is stripped"),
                          (["--total", "stage"], "is stripped")]:
        assert reason in probedump("--check-profile=p", "-l", "--fail-if=stale-samples>5%", *files,
                                   cwd=tmp_path, status=1).stdout
    probedump("--check-profile=p", "--fail-if=stale-samples>200", "stage/app", cwd=tmp_path)


def test_a_count_is_shown_as_a_count(tmp_path):
    assert "stale-functions is 1 (of 8)" in probedump(
        "--fail-if=stale-functions>0", with_stats(tmp_path / "a", *EIGHTH), status=1).stdout


@pytest.mark.parametrize("stats", [None, craft.stats(("TotalProfiledCallsites", 3))])
def test_a_file_that_cannot_be_tested_fails_the_total(tmp_path, stats):
    files = with_stats(tmp_path / "a", *EIGHTH), craft.elf(tmp_path / "b", stats=stats)
    result = probedump("--fail-if=stale-functions>50%", "--total", *files, status=1)
    assert f"{files[1]}: " in result.stderr and "pass" not in result.stdout
    # As members of an archive they count as they would once linked.
    cold = with_stats(tmp_path / "c", ("NumStaleProfileFunc", 0), ("TotalProfiledFunc", 0))
    run("ar", "rcS", tmp_path / "lib.a", *files, cold)
    assert "1/8" in probedump("--fail-if=stale-functions>50%", tmp_path / "lib.a").stdout


def test_a_file_without_descriptors_fails_the_total_of_a_profile(tmp_path):
    files = craft.elf(tmp_path / "a", descriptors=descriptor("main")), craft.elf(tmp_path / "b")
    result = probedump(profile_of(tmp_path / "p", ("main", 9)), "--total",
                       "--fail-if=lost-samples>5%", *files, status=1)
    assert f"{files[1]}: " in result.stderr and "cannot be tested" in result.stdout


def test_text_profile_that_was_cut_is_refused(case, tmp_path):
    folder = case("profile_loop")
    text = (folder / "flat.prof").read_bytes()
    end = text.index(b"\n", text.index(b"\n !CFGChecksum", len(text) // 2) + 1)
    for size in [end - 1, end - 9, text.rindex(b"\n", 0, end) - 1, text.rindex(b"\n", 0, end) + 1]:
        (tmp_path / "p").write_bytes(text[:size])
        for action in "--check-profile=p", "--fix-profile=p":
            probedump(action, folder / "app", cwd=tmp_path, status=2)


def test_clang_matches_no_guid_in_a_text_profile(tmp_path):
    option = profile_of(tmp_path / "p", ("main", 30), (craft.guid("f"), 70))
    program = craft.elf(tmp_path / "a", descriptors=descriptor("main") + descriptor("f"))
    assert "GUID" in probedump(option, "--fail-if=lost-samples>5%", program, status=1).stderr
    ratios, (lost,) = check(tmp_path / "p", program)
    assert (ratios["lost-samples"], lost["function"], lost["state"]) == ((70, 100), "f", "missing")


def test_archive_is_one_build(tmp_path):
    members = [craft.elf(tmp_path / f"{name}.o", descriptors=descriptor(name, checksum))
               for name, checksum in [("f", 1), ("g", 2), ("h", 1)]]
    run("ar", "rcS", tmp_path / "lib.a", *members)
    profile_of(tmp_path / "p", ("f", 10), ("g", 20), ("h", 30), ("gone", 40))
    for options, listed in [([], ["gone", "g"]), (["--function=g"], ["g"])]:
        ratios, lost = check(tmp_path / "p", tmp_path / "lib.a", *options)
        assert (ratios["stale-samples"], ratios["missing-samples"]) == ((20, 60), (40, 100))
        assert [item["function"] for item in lost] == listed
    run("cp", tmp_path / "lib.a", tmp_path / "copy.a")
    assert len(probedump(f"--check-profile={tmp_path}/p", "--format=json",
                         tmp_path / "lib.a", tmp_path / "copy.a").json("profile")) == 2


@pytest.mark.parametrize("fresh, stale, status", [
    ({"f": 1, "g": 1, "s.__uniq.1": 1}, {"f": 2, "g": 1, "s.__uniq.2": 1, "new": 1}, 2),
    ({"main": 1, "f": 1}, {"main": 1, "f": 2}, 2),
    ({"main": 1, "f": 1, "g": 1}, {"main": 2, "f": 2, "g": 1}, 0),
    ({"f": 1, "a": 1}, {"f": 2, "b": 1}, 0)], ids=["library", "program", "two-mains", "plugins"])
def test_old_version_of_a_file_does_not_hide_the_loss_of_the_new(tmp_path, fresh, stale, status):
    option = profile_of(tmp_path / "p", ("f", 9))
    files = [craft.elf(tmp_path / name,
                       descriptors=b"".join(descriptor(*item) for item in checksums.items()))
             for name, checksums in [("fresh", fresh), ("stale", stale)]]
    for options in [["--total", *files], ["--store-check", "--in-place", *reversed(files)]]:
        result = probedump("-q", option, "--fail-if=lost-samples>0", *options, status=status)
        assert ("another version" in result.stderr) if status else not result.stderr
