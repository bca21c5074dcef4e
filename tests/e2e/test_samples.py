"""Counting samples. Profiles are llvm-profgen's, byte for byte."""
import re
import shutil

import pytest
from support import craft, functions, probedump, run, sections
from support.craft import TEXT, descriptor, probe, record

PROGRAMS = [name + kind for name in ["app", "app-fs", "med", "words"] for kind in ["", "-lines"]]
BRANCH = re.compile(r"0x([0-9a-f]+)/0x([0-9a-f]+)")


def profile(program, trace, kind="flat", **options):
    return probedump("--samples=-", f"--profile={kind}", program, input=trace, **options)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("trace, kind",
                         [("lbr", "flat"), ("hybrid", "flat"), ("hybrid", "context"),
                          ("data", "context")])
def test_profile_is_llvm_profgens(case, tmp_path, name, trace, kind):
    program = case("traces") / name
    arguments = f"--samples={program}.{trace}", f"--profile={kind}", program
    if "-fs" in name:  # which only extbinary can hold
        probedump(*arguments, "-o", tmp_path / "p")
        result = run("llvm-profdata-22", "merge", "--sample", "--text", tmp_path / "p", "-o", "-")
    else:
        result = probedump(*arguments)
    assert result.lines == program.with_suffix(f".{kind}").read_text().splitlines()


@pytest.mark.parametrize("trace, expected", [
    ("aggregated.txt", "aggregated.prof"), ("flat.unsym", "flat.prof"),
    ("flat-abs.unsym", "flat.prof")])
def test_other_forms_of_input(case, trace, expected):
    folder = case("profile_loop")
    assert profile(folder / "app", (folder / trace).read_text()).stdout == (
        folder / expected).read_text()


def test_unsymbolized_contexts(case, tmp_path):
    program = case("traces") / "app"
    run("llvm-profgen-22", f"--binary={program}", f"--perfscript={program}.hybrid",
        "--skip-symbolization", "--compress-recursion=0", "-o", tmp_path / "raw")
    assert profile(program, (tmp_path / "raw").read_text(), "context").stdout == (
        program.with_suffix(".context").read_text())


def samples_of(trace):
    mapping, *samples = trace.splitlines()
    return mapping, samples


def shifted(text, distance):
    return re.sub(r"\b(0x)?(5555[0-9a-f]{8})\b",
                  lambda match: f"{match[1] or ''}{int(match[2], 16) + distance:x}", text)


def in_two_processes(trace):
    """The second has the program elsewhere, and a third has another where the first has it."""
    mapping, samples = samples_of(trace)
    mappings = [re.sub(r"\d+/\d+:", f"{pid}/{pid}:", text) for pid, text in [
        (1, mapping), (2, shifted(mapping, 1 << 24)), (3, mapping + "-other")]]
    return "\n".join(mappings + [f"  app 2 {shifted(line, 1 << 24)}"
                                 if number % 2 else f" 1/1 {line}"
                                 for number, line in enumerate(samples)] + [f" 3 {samples[0]}"])


NOISE = """# ========
PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x1000000) @ 0xffffffff81000000]: x [kernel.kallsyms]
  app 7 0.1: PERF_RECORD_MMAP2 7/7: [0x7f0000000000(0x9000) @ 0 08:01 5 0]: r-xp /lib/libc.so.6
PERF_RECORD_COMM exec: app:7/7
 ffffffff81000010 0xffffffff81000000/0xffffffff81000008/P/-/-/0
     7f0000000010 0x7f0000000000/0x7f0000000008/M/-/-/3
"""
VARIANTS = {
    "crlf-and-bom": lambda trace: "\ufeff" + trace.replace("\n", "\r\n\r\n"),
    "other-events": lambda trace: NOISE + trace + NOISE,
    "more-fields": lambda trace: trace.replace("/P/-/-/0", "/P/-/-/12/COND/-/SPEC_CORRECT_PATH"),
    "no-fields": lambda trace: trace.replace("/P/-/-/0", ""),
    "file-names": lambda trace: BRANCH.sub(r"0x\1(/a/app)/0x\2(/a/app)", trace),
    "cut-off": lambda trace: trace + "    555555555a28 0x555555555a04/0x5555",
    "deleted-file": lambda trace: trace.replace("/app\n", "/app (deleted)\n"),
    "processes": in_two_processes}


@pytest.mark.parametrize("variant", VARIANTS)
def test_what_perf_script_may_print(case, variant):
    program = case("traces") / "app"
    trace = VARIANTS[variant](program.with_suffix(".lbr").read_text())
    assert profile(program, trace).stdout == program.with_suffix(".flat").read_text()


@pytest.mark.threads
def test_long_trace_gives_the_same_for_any_jobs(case):
    program = case("traces") / "app"
    trace = program.with_suffix(".hybrid").read_text()
    repeats = 5_000_000 // len(trace)  # three batches
    totals = re.findall(r"\]:(\d+):", program.with_suffix(".context").read_text())
    for jobs in "12":
        text = probedump("-j", jobs, "--samples=-", "--profile=context", program,
                         input=trace * repeats).stdout
        assert re.findall(r"\]:(\d+):", text) == [str(int(total) * repeats) for total in totals]


def test_call_stacks_with_a_heading_and_symbols(case):
    program = case("traces") / "app"
    mapping, samples = program.with_suffix(".hybrid").read_text().split("\n", 1)
    samples = re.sub(r"^\s+([0-9a-f]+)$", r"\t\1 f+0x1 (/a/app)", samples, flags=re.M)
    trace = "\n\n".join([mapping, *(f"app 99 [001] 1.5: 7 cycles:u:\n{sample}"
                                    for sample in samples.strip("\n").split("\n\n"))])
    assert profile(program, trace, "context").stdout == program.with_suffix(".context").read_text()


def test_summary_says_what_was_used_and_dropped(case):
    program = case("traces") / "app"
    trace = program.with_suffix(".lbr").read_text()
    summary = profile(program, trace + NOISE + "    555555555a28\n").stderr
    assert f"{len(samples_of(trace)[1])} samples used, 3 dropped" in summary
    assert "2 in other binaries" in summary and "1 without a branch stack" in summary


@pytest.mark.parametrize("change, kind, message", [
    (lambda trace: trace.replace("/app\n", "/other\n"), "flat", "no mmap event has its file name"),
    (lambda trace: trace.split("\n", 1)[1], "flat", "--show-mmap-events"),
    (lambda trace: re.sub(r"@ (\w+) .*\]", r"@ \1 <0123abcd>]", trace), "flat", "build ID"),
    (lambda trace: trace, "context", "perf record -b -g"),
    (lambda trace: "", "flat", "perf script"),
    (lambda trace: "PERFILE2\0\0", "flat", "offset 0xa: the file ends within its header")])
def test_no_silent_empty_profile(case, tmp_path, change, kind, message):
    program = case("traces") / "app"
    result = probedump("--samples=-", f"--profile={kind}", program, "-o", tmp_path / "out",
                       input=change(program.with_suffix(".lbr").read_text()), status=2)
    assert message in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("other, message", [
    (["cp", "words"], "another build"), (["strip", "app", "-o"], "stripped"),
    (["objcopy", "--redefine-sym=work=job", "app"], "unresolved")])
def test_wrong_binary(case, tmp_path, other, message):
    folder = case("traces")
    run(*other, tmp_path / "app", cwd=folder)
    result = profile(tmp_path / "app", (folder / "app.lbr").read_text(), status=2)
    assert message in result.stderr and not result.stdout


def test_several_executable_segments(case, tmp_path):
    folder = case("bolt_pipeline")
    assert profile(folder / "app.bolt", (folder / "app.bolt.lbr").read_text()).stdout == (
        folder / "app.bolt.prof").read_text()


def test_same_name_statics_get_the_counts_that_ran(case):
    folder = case("counted_twins")
    ours = profile(folder / "twins", (folder / "twins.lbr").read_text()).stdout
    # Their blocks differ, so the profile has only the hotter one.
    assert re.search(r"^work:\d+:(\d+)$", ours, re.M)[1] == "40"
    rows = probedump("--probes", "--function=work", "--format=json",
                     f"--samples={folder}/twins.lbr",
                     folder / "twins").json()
    assert [row["count"] for row in rows if row["index"] == 1] == [40, 7]


@pytest.mark.parametrize("action", ["--probes", "--tree", "--disassemble"])
def test_heat_is_the_number_of_calls(case, action):
    folder = case("profile_loop")
    options = [action, "--function=work", f"--samples={folder}/lbr.txt", folder / "app"]
    assert re.search(r"\b600 +Block +1 ", probedump(*options).stdout)
    assert re.search("\x1b\\[31m *600", probedump("--color=always", *options).stdout)


def test_folded_stacks_are_the_context_profiles_totals(case):
    program, expected = case("traces") / "app", {}
    for context, total in re.findall(r"^\[(.*)\]:(\d+):",
                                     program.with_suffix(".context").read_text(),
                                     re.M):
        stack = re.sub(r":[\d.]+ @ ", ";", context)
        expected[stack] = expected.get(stack, 0) + int(total)
    lines = profile(program, program.with_suffix(".hybrid").read_text(), "folded").lines
    assert sorted(lines) == sorted(f"{stack} {total}" for stack, total in expected.items())


def test_code_without_debug_information_gives_no_lines(case, tmp_path):
    folder = case("counted_twins")
    for kind, trace in [("flat", "lbr"), ("context", "hybrid")]:
        ours = profile(folder / "half", (folder / f"half.{trace}").read_text(), kind).stdout
        assert "main" in ours and "first" not in ours


@pytest.mark.parametrize("kind, trace", [("flat", "lbr.txt"), ("context", "hybrid.txt")])
def test_clang_finds_nothing_stale(case, tmp_path, kind, trace):
    folder = case("profile_loop")
    shutil.copy(folder / "app.c", tmp_path)
    probedump(f"--samples={folder / trace}", f"--profile={kind}", folder / "app", "-o", "ours.prof",
              cwd=tmp_path)
    run("llvm-profdata-22", "merge", "--sample", "ours.prof", "-o", "ours.bin", cwd=tmp_path)
    report = run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "-c", "app.c",
                 "-fprofile-sample-use=ours.bin", "-mllvm", "-report-profile-staleness",
                 cwd=tmp_path).stderr
    assert not re.search(r"\([1-9]", report) and (kind == "context" or "(0/9)" in report)


def test_aarch64(tmp_path):
    """f: nop, cbz to the ret, bl g, ret. g: ret. It runs twice, skipping the call once."""
    words = [0xD503201F, 0xB4000040, 0x94000002, 0xD65F03C0, 0xD65F03C0]
    path = craft.Target(64, "little", 183).elf(
        tmp_path / "a.out", [("f", TEXT, 16), ("g", TEXT + 16, 4)],
        record("f", [probe(1), probe(2, 8), probe(3, 4)]) + record("g", [probe(1)]),
        descriptor("f", 11) + descriptor("g", 22),
        text=b"".join(word.to_bytes(4, "little") for word in words))
    f, g = (functions(path)[name].address for name in "fg")
    runs = [[(9, f), (f + 4, f + 12), (f + 12, 9)], [(9, f), (f + 8, g), (g, f + 12), (f + 12, 9)]]
    trace = f"PERF_RECORD_MMAP 1/1: [{TEXT:#x}(0x20) @ {sections(path)[0].offset:#x}]: x /a.out\n"
    trace += "".join(
        " " + " ".join(f"{source:#x}/{target:#x}" for source, target in branches[::-1]) + "\n"
        for branches in runs)
    assert profile(path, trace).lines == ["f:5:2", " 1: 2", " 2: 1", " 3: 2", " !CFGChecksum: 11",
                                          "g:1:1", " 1: 1", " !CFGChecksum: 22"]


def test_function_without_a_descriptor_does_not_hide_what_is_inlined_into_it(tmp_path):
    """As in Rust. f is two nops and a return."""
    inner = record("nameless", [probe(1)], [(2, record("g", [probe(1, 1)]))])
    path = craft.Target(64, "little", 62).elf(
        tmp_path / "a.out", [("f", TEXT, 3)], record("f", [probe(1)], [(3, inner)]),
        descriptor("f", 11) + descriptor("g", 22), text=b"\x90\x90\xc3")
    trace = (f"PERF_RECORD_MMAP 1/1: [{TEXT:#x}(0x3) @ {sections(path)[0].offset:#x}]: x /a.out\n"
             f" {TEXT + 2:#x}/0x9 0x9/{TEXT:#x}\n")
    assert profile(path, trace).lines == ["f:1:1", " 1: 1", " !CFGChecksum: 11",
                                          "g:1:1", " 1: 1", " !CFGChecksum: 22"]
