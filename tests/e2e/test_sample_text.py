"""Lines of perf script that are easy to misread, and llvm-profgen's unsymbolized profiles."""
import gzip
import re

import pytest
from support import craft, probedump, run, sections
from support.craft import TEXT, descriptor, probe, record

LOOP = b"\xff\xc0\x75\xfc\xc3"  # inc %eax; jne to the start; ret
TURN = f"{TEXT + 2:#x}/{TEXT:#x}/P/-/-/0"
SAMPLE = f" {TEXT:x} {TURN} {TURN} {TURN}\n"


def profile(program, trace, *options, **settings):
    return probedump("--samples=-", "--profile", *options, program, input=trace, **settings)


@pytest.fixture
def loop(tmp_path):
    return craft.elf(tmp_path / "a.out", [("_text", TEXT, len(LOOP))],
                     record("_text", [probe(1), probe(2, 4)]), descriptor("_text"), text=LOOP)


def turns(result):
    return int(re.search(r"^ 1: (\d+)$", result.stdout, re.M)[1])


@pytest.fixture
def app(case):
    return case("traces") / "app"


@pytest.mark.parametrize("before_event, heading", [
    ("", "1234567 "), ("", "1234567"), ("1234567 ", "1239999")],
    ids=["as-printed", "trimmed", "trimmed-of-a-child"])
def test_line_with_only_a_pid_is_no_repeat_count(app, before_event, heading):
    trace = re.sub(r" \d+/\d+:", " 1234567/1234567:", app.with_suffix(".hybrid").read_text(), 1)
    trace = before_event + re.sub(r"(\n\n|/app\n)\t", rf"\g<1>{heading}\n\t", trace)
    assert profile(app, trace).stdout == app.with_suffix(".flat").read_text()


def test_text_of_the_installed_perf(app):
    text = run("perf", "script", "--show-mmap-events", "--no-inline", "-F", "pid,ip,dso,brstack",
               "-i", app.with_suffix(".data")).stdout
    assert profile(app, text, "--profile=context").stdout == app.with_suffix(".context").read_text()


def test_frames_as_file_offsets(app):
    """perf 5.16 to 6.3 prints them so. They can be read only if each frame names its file."""
    trace = app.with_suffix(".hybrid").read_text()
    start, size, offset = (int(word, 16)
                           for word in re.search(r"\[(\w+)\((\w+)\) @ (\w+)", trace).groups())

    def with_offsets(file):
        def frame(match):
            distance = int(match[1], 16) - start
            return f"\t{offset + distance:16x}{file}" if distance in range(size) else match[0]
        return re.sub(r"^\t *(\w+)$", frame, trace, flags=re.M)

    assert profile(app, with_offsets(f" ({app})"), "--profile=context").stdout == (
        app.with_suffix(".context").read_text())
    assert "as offsets" in profile(app, with_offsets(""), "--profile=context", status=2).stderr


def test_text_without_indentation(app):
    trace = re.sub(r"^\s*?[\t ]+", "", app.with_suffix(".hybrid").read_text(), flags=re.M)
    assert profile(app, trace, "--profile=context").stdout == (
        app.with_suffix(".context").read_text())


def test_short_unindented_number_is_ambiguous(loop):
    refusal = profile(loop, f"{TEXT:x}\n{TURN} {TURN}\n", status=2).stderr
    assert ":1: the lines have lost their indentation" in refusal


def test_wrapped_branches_are_refused(loop):
    refusal = profile(loop, f" {TEXT:x} {TURN} {TURN}\n{TURN} {TURN}\n", status=2).stderr
    assert ":2: this continues the line before, so long lines were wrapped" in refusal


def test_branch_that_was_not_taken_is_left_out(loop):
    assert turns(profile(loop, SAMPLE)) == 2
    assert turns(profile(loop, SAMPLE.replace("/P/", "/PN/", 1))) == 1


def test_two_events(loop):
    trace = f"taken:upp:{SAMPLE}other:upp:{SAMPLE}"
    assert "taken:upp (1), other:upp (1)" in profile(loop, trace, status=2).stderr
    assert turns(profile(loop, trace, "--event=taken")) == 2


def test_code_remapped_onto_huge_pages(loop):
    mapping = f"PERF_RECORD_MMAP2 7/7: [{TEXT:#x}(0x1000) @ %s 00:00 0 0]: r-xp %s\n"
    result = profile(loop, mapping % ("0x1000", "/a.out") + f"      7{SAMPLE}"
                     + mapping % ("0", "//anon") + f"      7{SAMPLE}")
    assert turns(result) == 4 and "huge pages" in result.stderr


def test_kernel_moved_by_kaslr(tmp_path):
    (tmp_path / "k.c").write_text("volatile int g; void _text(void) { while (g) g--; }")
    run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "-fno-pic", "-mcmodel=kernel",
        "-nostdlib", "-static", "-fuse-ld=lld", "k.c", "-o", "vmlinux", "-Wl,-e,_text",
        "-Wl,--image-base=0xffffffff80000000,-Ttext=0xffffffff81000000,-z,separate-code",
        cwd=tmp_path)
    code = run("objdump", "-d", "--no-show-raw-insn", tmp_path / "vmlinux").stdout
    base, source, target = (int(word, 16) + 0x1E000000 for word in [
        "ffffffff81000000", *re.findall(r"(\w+):\s+j\w+ +(\w+)", code)[-1]])
    (tmp_path / "trace").write_text(
        f"PERF_RECORD_MMAP -1/0: [{base:#x}(0x1000) @ {base:#x}]: x [kernel.kallsyms]_text\n"
        + f" {target:x}{f' {source:#x}/{target:#x}/P/-/-/0' * 3}\n" * 3)
    run("llvm-profgen-22", "--binary=vmlinux", "--perfscript=trace", "--kernel", "--format=text",
        "-o", "want", cwd=tmp_path)
    assert profile(tmp_path / "vmlinux", (tmp_path / "trace").read_text()).stdout == (
        tmp_path / "want").read_text()


def test_one_mismatch_among_a_million_summed_counts(loop):
    result = profile(loop, f"2\n{TEXT:x}-{TEXT + 2:x}:1000000\n{TEXT + 1:x}-{TEXT + 2:x}:1\n0\n")
    assert turns(result) == 1000000 and "1 of 1000001" in result.stderr


def test_summed_counts_cut_short(loop):
    text = f"1\n{TEXT:x}-{TEXT + 2:x}:10\n"
    assert "cut short" in profile(loop, text, status=2).stderr
    assert turns(profile(loop, text, "--allow-partial")) == 10


def test_other_kinds_of_trace_are_named(loop):
    assert "gzip" in profile(loop, gzip.compress(SAMPLE.encode()), status=2).stderr
    prefixed = profile(loop, SAMPLE.replace("0x", "0123abcd:0x"), status=2)
    assert "BUILD-ID:0xADDRESS" in prefixed.stderr


def test_many_mappings(loop):
    """A list of them would take minutes."""
    mappings = "".join(f"PERF_RECORD_MMAP 7/7: [{(i * 7919 % 200003 + 1) << 28:#x}"
                       "(0x1000) @ 0x1000]"
                       ": x /a.out\n" for i in range(200000))
    own = f"PERF_RECORD_MMAP 7/7: [{TEXT:#x}(0x1000) @ {sections(loop)[0].offset:#x}]: x /a.out\n"
    assert turns(profile(loop, mappings + own + SAMPLE)) == 2


@pytest.mark.parametrize("link", [["-fcf-protection", "-Wl,-z,ibtplt,--emit-relocs"],
                                  ["-DTAKEN", "-Wl,--emit-relocs"], ["-DTAKEN", "-fuse-ld=mold"]])
def test_calls_through_further_parts_of_the_plt(lbrtrace, tmp_path, link):
    (tmp_path / "a.c").write_text("""
        int rand(void), (*volatile hook)(void); volatile int g;
        __attribute__((noinline)) void work(int x) { g += rand(); if (x & 1) g += x; }
        int main(void) {
        #ifdef TAKEN
            hook = rand;
        #endif
            for (int i = 0; i < 40; i++) work(i); }""")
    run("clang-22", "-O2", "-g", "-fpseudo-probe-for-profiling", "-Wl,-z,now", *link, "a.c",
        cwd=tmp_path)
    run(lbrtrace, "-g", "-o", "trace", "./a.out", cwd=tmp_path)
    profgen = ["llvm-profgen-22", "--binary=a.out", "--perfscript=trace", "--format=text"]
    run(*profgen, "--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "-o", "want", cwd=tmp_path)
    run(*profgen, "--skip-symbolization", "-o", "summed", cwd=tmp_path)
    for trace in ["trace", "summed"]:
        ours = profile(tmp_path / "a.out", (tmp_path / trace).read_text(), "--profile=context")
        assert ours.stdout == (tmp_path / "want").read_text()
