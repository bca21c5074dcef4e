"""--check-profile -l, --fix-profile and --hot: where a loss is, and what to do about it."""
import re

import pytest
from support import probedump, run, section_bytes

FLAGS = ["-O2", "-g", "-fpseudo-probe-for-profiling"]


def report(*arguments, **options):
    return probedump(*arguments, "--format=json", **options)


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                if text in line)


def test_losses_are_located_and_calls_agree_with_clangs_report(case):
    folder = case("profile_loop")
    source = folder / "changed/app.c"
    result = report(f"--check-profile={folder}/flat.prof", "-l", folder / "changed/stale-flat")
    functions = result.json("profile-function")
    assert {item["function"]: item["line"] for item in functions} == {
        "work": line_of(source, "int work("), "leaf": line_of(source, "int leaf("),
        "op_mul": line_of(source, "int op_times(")}
    (file,) = result.json("profile-source")
    assert file["source"].endswith("changed/app.c")
    assert file["lost_samples"] == sum(item["lost_samples"] for item in functions)
    calls = {item["callee"]["function"]: item["line"] for item in result.json("profile-call")}
    assert calls["twin_b"] == line_of(source, "r += twin_b(i)")
    (sums,) = result.json("profile-calls")
    assert (f"({sums['moved']}/{sums['moved']}) of callsites and ({sums['recoverable_samples']}/"
            in (folder / "changed/stale-flat.log").read_text()) and sums["moved"]


def test_a_call_that_was_removed_is_gone(case, tmp_path):
    folder = case("profile_loop")
    (tmp_path / "app.c").write_text((folder / "app.c").read_text().replace("twin_b(i)", "1"))
    run("clang-22", *FLAGS, "app.c", "-o", "app", cwd=tmp_path)
    calls = report(f"--check-profile={folder}/flat.prof", "-l",
                   tmp_path / "app").json("profile-call")
    assert {item["callee"]["function"]: item["state"] for item in calls} == {
        "twin_b": "gone", "tail": "moved"}


def test_report_says_why_the_stats_differ(case, tmp_path):
    folder = case("profile_loop")
    arguments = f"--check-profile={folder}/flat.prof", folder / "changed/stale-flat"
    assert "own stats" not in probedump(*arguments).stdout
    probedump("--add-stat=TotalFunctionSamples=5000", arguments[1], "-o", tmp_path / "app")
    assert "once in each module" in probedump(arguments[0], tmp_path / "app").stdout


# The two files' helpers have one name and one checksum, so only their callers tell them apart.
UNIT = """extern volatile int g;
static __attribute__((noinline)) int helper(int x) { if (x %% %d) g = x; return x; }
int %s(int x) { return helper(x) + 1; }
"""
SOURCES = {"a.c": UNIT % (2, "a"), "b.c": UNIT % (17, "b"), "main.c": """volatile int g;
int a(int), b(int);
static int twice(int x) { return x & 4 ? x : b(x); }
__attribute__((noinline)) int pick(int x) { for (; x > 9; x /= 2) if (x & 1) g = x; return x; }
int main(void) { for (int i = 0; i < 200; i++) g = a(i) + twice(i) + pick(i); }
"""}


def build(folder, prefix, *flags, change=str):
    (folder / prefix).mkdir(exist_ok=True)
    for name, text in SOURCES.items():
        (folder / prefix / name).write_text(change(text))
    run("clang-22", *FLAGS, *flags, *(f"{prefix}/{name}" for name in SOURCES), "-o",
        f"{prefix}/app", cwd=folder)
    return folder / prefix / "app"


@pytest.mark.parametrize("kind, form", [("flat", "text"), ("context", "text"),
                                        ("preinlined", "extbinary")])
def test_fixed_profile_gives_the_same_code(tmp_path, lbrtrace, kind, form):
    old, new = build(tmp_path, "old"), build(tmp_path, "new")
    run(lbrtrace, "-g", "-o", tmp_path / "trace", old)
    form = f"--profile-format={form}"
    probedump("--samples=trace", f"--profile={kind}", form, old, "-o", "old.prof", cwd=tmp_path)
    probedump("--check-profile=old.prof", "--fail-if=lost-samples>9%", new, cwd=tmp_path, status=1)
    result = report("--fix-profile=old.prof", form, new, "-o", "new.prof", cwd=tmp_path)
    assert len(result.json("profile-rename")) == 3 and "warning" not in result.stderr
    probedump("--check-profile=new.prof", "--fail-if=lost-samples>0", new, cwd=tmp_path)
    assert len({section_bytes(build(tmp_path, name, f"-fprofile-sample-use={name}.prof"), ".text")
                for name in ["old", "new"]}) == 1


def test_only_certain_renames_are_made(tmp_path, lbrtrace):
    """pick has a checksum of its own. a has that of any function with one call."""
    old = build(tmp_path, "old")
    run(lbrtrace, "-o", tmp_path / "trace", old)
    probedump("--samples=trace", "--profile", old, "-o", "old.prof", cwd=tmp_path)
    new = build(tmp_path, "old", change=lambda text: re.sub(r"\b(pick|a)\(", r"new_\1(", text))
    result = probedump("--fix-profile=old.prof", new, cwd=tmp_path)
    assert {"new_pick", "a"} <= set(re.findall(r"^(\w+):", result.stdout, re.M))
    assert "1 function with" in result.stderr and "a (missing" in result.stderr


@pytest.mark.parametrize("program, trace, profile", [("app", "lbr.txt", "flat.prof"),
                                                     ("app-lines", "lines.txt", "lines.prof")])
def test_hot_functions_are_those_of_llvm_profgens_profile(case, program, trace, profile):
    folder = case("profile_loop")
    totals = re.findall(r"^(\S+):(\d+):\d+$", (folder / profile).read_text(), re.M)
    for source in f"--samples={folder / trace}", f"--check-profile={folder / profile}":
        found = report(source, "--hot=3", folder / program).json("hot-function")
        assert [(item["function"], str(item["samples"])) for item in found] == totals[:3]
        assert found[0]["all_samples"] == sum(int(total) for _, total in totals)
        assert found[0]["line"] == line_of(folder / "app.c", "int work(")
        assert found[0]["probes"][0]["line"] == line_of(folder / "app.c", "r += ops[")
