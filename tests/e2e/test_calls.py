"""Where calls go. The expected callees and counts are read off the programs' sources."""
import re
from collections import Counter

import pytest
from support import need, probedump, qemu, run

PROBES, LINES = "-fpseudo-probe-for-profiling", "-fdebug-info-for-profiling"
CLANG = ["clang-22", "-O2", "-g", "-fno-omit-frame-pointer", "-fno-unique-internal-linkage-names",
         "--ld-path=ld.lld-22", "-Wl,--build-id"]
PRELUDE = """#define OWN __attribute__((noinline))
#define SPIN(n) _Pragma("nounroll") for (int k = 0; k < n; k++) g = g * 3 + k
static volatile unsigned g;
"""


def calls(*arguments, cwd):
    """{(caller, callee): count} of a profile's targets. Its inlinees and contexts count 0."""
    found, stack = Counter(), []
    for line in probedump("--profile-format=text", *arguments, cwd=cwd).lines:
        depth, words = len(line) - len(line.lstrip()), line.split()
        if not depth:
            path = re.findall(r"(?:^\[?|@ )([^:\]\[]+)", line)
            found.update(dict.fromkeys(zip(path, path[1:]), 0))
            stack = path[-1:]
        elif not words[0].startswith("!") and not words[1].isdigit():
            stack[depth:] = [words[1].split(":")[0]]
            found[stack[-2], stack[-1]] += 0
        elif not words[0].startswith("!"):
            for name, count in (word.split(":") for word in words[2:]):
                found[stack[depth - 1], name] += int(count)
    return found


LIBRARY = PRELUDE + """
OWN void inner(void) { SPIN(20); }
OWN void hook(void) { SPIN(20); }
OWN static void fast(void) { SPIN(20); }
static void *resolve(void) { return fast; }
void chosen(void) __attribute__((ifunc("resolve")));
OWN void heavy(int n) { SPIN(n); }
OWN void wrapper(void) { heavy(20); }
OWN void outer(void) { inner(); hook(); chosen(); g++; }
OWN void each(void (*callback)(void)) { for (int i = 0; i < 99; i++) { callback(); g++; } }
OWN void through(void (*pointer)(void)) { for (int i = 0; i < 99; i++) { pointer(); g++; } }
"""
PROGRAM = PRELUDE + """
void outer(void), wrapper(void), each(void (*)(void)), through(void (*)(void));
OWN void hook(void) { SPIN(20); }
OWN static void mine(void) { SPIN(20); }
int main(void) {
    for (int i = 0; i < 4000; i++) {
        each(mine); through(wrapper);
        _Pragma("nounroll") for (int j = 0; j < 99; j++) outer();
    }
}"""


@pytest.mark.parametrize("flags", [[PROBES], [LINES], [PROBES, "-fno-plt"],
                                   [PROBES, "-mretpoline"]])
def test_timer_samples_follow_calls_between_binaries(tmp_path, flags):
    need("perf", "ld.lld-22")
    (tmp_path / "lib.c").write_text(LIBRARY)
    (tmp_path / "app.c").write_text(PROGRAM)
    run(*CLANG, *flags, "-fPIC", "-fsemantic-interposition", "-shared", "lib.c", "-o", "libx.so",
        cwd=tmp_path)
    run(*CLANG, *flags, "app.c", "-L.", "-lx", "-Wl,-rpath,$ORIGIN", "-o", "app", cwd=tmp_path)
    run("perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-F", "20000", "-o", "perf.data",
        "./app", cwd=tmp_path)
    real = {("outer", "inner"), ("outer", "hook"), ("outer", "fast"), ("each", "mine"),
            ("wrapper", "heavy"), ("through", "wrapper")}
    # The wrapper is only a jump, and may get no sample.
    certain = real - {("wrapper", "heavy"), ("through", "wrapper")}
    for kind in ["flat", "context", "preinlined"]:
        found = calls("--samples=perf.data", f"--profile={kind}", "libx.so", cwd=tmp_path)
        assert certain <= set(found) <= real
    # The program's hook ran, and the library's never did.
    assert not re.search("^hook:", probedump("--samples=perf.data", "--profile", "libx.so",
                                             cwd=tmp_path).stdout, re.M)
    assert set(calls("--samples=perf.data", "--profile", "app", cwd=tmp_path)) == {
        ("main", "each"), ("main", "through"), ("main", "outer")}


TRACED = PRELUDE + """
void inner(void);
int getpid(void);
OWN static void fast(void) { SPIN(2); }
static void *resolve(void) { return fast; }
void chosen(void) __attribute__((ifunc("resolve")));
OWN void heavy(int n) { SPIN(n); }
OWN void wrapper(void) { heavy(g & 1); }
void (*volatile pointer)(void) = wrapper;
OWN void once(void) { inner(); chosen(); pointer(); getpid(); g++; }
int main(void) { for (int i = 0; i < 60; i++) once(); }
"""


@pytest.mark.parametrize("flags", [[PROBES], [LINES], [PROBES, "-fno-plt"],
                                   [PROBES, "-mretpoline"]])
def test_branch_records_follow_calls_through_stubs(tmp_path, lbrtrace, flags):
    need("ld.lld-22")
    (tmp_path / "lib.c").write_text("void inner(void) {}")
    (tmp_path / "app.c").write_text(TRACED)
    run(*CLANG, "-fPIC", "-shared", "lib.c", "-o", "libx.so", cwd=tmp_path)
    run(*CLANG, *flags, "app.c", "-L.", "-lx", "-Wl,-rpath,$ORIGIN,-z,now", "-o", "app",
        cwd=tmp_path)
    run(lbrtrace, "-g", "-o", "trace", "./app", cwd=tmp_path)
    real = {("main", "once"), ("once", "inner"), ("once", "fast"), ("once", "wrapper"),
            ("wrapper", "heavy")}
    # A sample's edge can repeat a branch, or fall within a stub.
    assert calls("--samples=trace", "--profile", "app", cwd=tmp_path) == pytest.approx(
        dict.fromkeys(real, 60), rel=0.2)
    for kind in ["context", "preinlined"]:
        assert set(calls("--samples=trace", f"--profile={kind}", "app", cwd=tmp_path)) == real


ARM = PRELUDE + """
OWN void often(int n) { SPIN(n); }
OWN void seldom(int n) { g -= n; }
void (*volatile table[])(int) = { often, seldom };
static inline __attribute__((always_inline)) void pick(int i) { table[i % 10 == 0](3); g++; }
OWN void drive(int i) { pick(i); }
OWN void leaf(int n) { SPIN(n); }
OWN void wrapper(int n) { g++; leaf(n + 1); }
OWN void work(void) { _Pragma("nounroll") for (int i = 0; i < 200; i++) { drive(i); wrapper(2); } }
void _start(void) { work(); __asm__ volatile("mov x0, 0; mov x8, 93; svc 0"); }
"""
ARM_CALLS = {("work", "drive"): 200, ("work", "wrapper"): 200, ("wrapper", "leaf"): 200,
             ("pick", "often"): 180, ("pick", "seldom"): 20}


@pytest.mark.parametrize("record", [qemu.record_branches, qemu.record_time])
def test_aarch64_calls_have_targets_and_are_promoted(tmp_path, record):
    need("ld.lld-22")
    (tmp_path / "app.c").write_text(ARM)
    command = [*CLANG, PROBES, "--target=aarch64-linux-gnu", "-fno-pic",
               "-momit-leaf-frame-pointer", "app.c"]
    run(*command, "-nostdlib", "-static", "-o", "app", cwd=tmp_path)
    record(tmp_path / "app", tmp_path / "perf.data")
    flat = calls("--samples=perf.data", "--profile", "app", cwd=tmp_path)
    scale = 200 / flat["work", "drive"]
    assert {call: flat[call] * scale for call in ARM_CALLS} == pytest.approx(
        ARM_CALLS, rel=0.3 if record is qemu.record_time else 0)
    for kind in ["flat", "context", "preinlined"]:
        options = ["--samples=perf.data", f"--profile={kind}", "app"]
        found = calls(*options, cwd=tmp_path)
        # As in llvm-profgen, a context may lack the frame of a direct call that ended in a jump.
        if kind == "context" and record is qemu.record_branches:
            assert found.pop(("work", "leaf"), 0) == 0
        assert set(found) - {("_start", "work")} == {*ARM_CALLS, ("drive", "pick")}
        probedump(*options, "--profile-format=extbinary", "-o", "prof", cwd=tmp_path)
        report = run(*command, "-c", "-Qunused-arguments", "-fprofile-sample-use=prof", "-Rpass=.*",
                     "-mllvm", "-report-profile-staleness", cwd=tmp_path).stderr
        assert "Promote indirect call to often" in report
        assert not re.search(r"^\([1-9]", report, re.M)
