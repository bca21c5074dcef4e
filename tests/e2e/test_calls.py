"""Where calls go. The expected callees and counts are read off the programs' sources."""
import re
from collections import Counter

import pytest
from support import functions, need, probedump, qemu, run
from support.perf import Recording
from test_recordings import instructions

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


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pic", "-no-pie"]])
def test_branch_records_name_an_indirect_callee_in_another_binary(tmp_path, flags):
    """Without PIE, the address of a library's function is that of its stub in the program's PLT."""
    need("ld.lld-22")
    (tmp_path / "lib.c").write_text(PRELUDE + """
        void inner(void) {}
        void apply(void (*f)(void)) { f(); g++; }""")
    (tmp_path / "app.c").write_text(PRELUDE + """
        void inner(void), (*volatile pointer)(void);
        int main(void) { pointer = inner; pointer(); return 0; }""")
    app, library = tmp_path / "app", tmp_path / "libx.so"
    run(*CLANG, PROBES, "-fPIC", "-shared", "lib.c", "-o", library, cwd=tmp_path)
    run(*CLANG, PROBES, *flags, "app.c", library, "-o", app, cwd=tmp_path)
    recording = Recording(["branches:u"], branches=True)
    biases = {app: recording.load(app), library: recording.load(library, 0x7f0000000000)}
    inner = biases[library] + functions(library)["inner"].address
    stubs = re.findall(r"^(\w+) <inner@plt>:", run("objdump", "-d", app).stdout, re.M)
    assert bool(stubs) == ("-no-pie" in flags)
    for binary, caller in [(app, "main"), (library, "apply")]:
        code = instructions(binary, caller)
        (call,) = [biases[binary] + at for at, text in code if text.startswith("call")]
        way = [call, *(int(stub, 16) for stub in stubs), inner]
        entry = (0x1000, biases[binary] + code[0][0])
        recording.sample(inner, branches=[*reversed(list(zip(way, way[1:]))), entry], count=10)
    recording.write(tmp_path / "data")
    for files, callers in [([], ["main", "apply"]), (["app"], ["main"]), (["libx.so"], ["apply"])]:
        assert dict(calls("--samples=data", "--profile", *files, cwd=tmp_path)) == {
            (caller, "inner"): 10 for caller in callers}


@pytest.mark.parametrize("record", [qemu.record_branches, qemu.record_time])
def test_calls_are_followed_through_a_linkers_veneers(tmp_path, record):
    need("ld.lld-22")
    (tmp_path / "app.c").write_text(PRELUDE + """
        OWN __attribute__((section(".far"))) void far(void) { SPIN(3); }
        OWN void near(void) { g++; far(); }
        OWN void work(void) { _Pragma("nounroll") for (int i = 0; i < 99; i++) { far(); near(); } }
        void _start(void) { work(); __asm__ volatile("mov x0, 0; mov x8, 93; svc 0"); }""")
    run(*CLANG, PROBES, "--target=aarch64-linux-gnu", "-fno-pic", "-nostdlib", "-static",
        "-Wl,--section-start=.text=0x400000,--section-start=.far=0xc000000", "app.c", "-o", "app",
        cwd=tmp_path)
    assert "Thunk_far" in run("nm", "app", cwd=tmp_path).stdout
    record(tmp_path / "app", tmp_path / "perf.data")
    found = calls("--samples=perf.data", "--profile", "app", cwd=tmp_path)
    assert set(found) - {("_start", "work")} == {("work", "far"), ("work", "near"), ("near", "far")}


VIRTUAL = PRELUDE + """
struct Node { virtual void next() = 0; virtual unsigned get() = 0; };
struct Array : Node { void next() override; unsigned get() override; };
struct List : Node { Node *in; void next() override; unsigned get() override; };
struct View : Node { Node *in; void next() override; unsigned get() override; };
void Array::next() { SPIN(2); }
unsigned Array::get() { return g; }
void List::next() { in->next(); g++; }
unsigned List::get() { return in->get(); }
void View::next() { in->next(); g--; }
unsigned View::get() { g++; return in->get(); }
extern "C" {
OWN void scan(Node *node) { node->next(); g += node->get(); }
OWN void twice(Node *node) { g += node->get(); g ^= node->get(); }
void _start() {
    static Array array; static List list; static View view;
    list.in = &array, view.in = &list;
    Node *volatile top = &view, *volatile bottom = &array;
    _Pragma("nounroll") for (int i = 0; i < 99; i++) { scan(top); twice(bottom); }
    __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
}
void __cxa_pure_virtual() {}
}"""


def test_virtual_getters_without_frames_get_their_callers(tmp_path):
    """No stack shows the order of the getters under scan, nor which call of twice ran."""
    need("ld.lld-22")
    (tmp_path / "app.cpp").write_text(VIRTUAL)
    run(*CLANG, PROBES, "--target=aarch64-linux-gnu", "-fno-pic", "-nostdlib", "-static",
        "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics", "-momit-leaf-frame-pointer",
        "app.cpp", "-o", "app", cwd=tmp_path)
    qemu.record_time(tmp_path / "app", tmp_path / "perf.data")
    found = {call for call in calls("--samples=perf.data", "--profile", "app", cwd=tmp_path)
             if "get" in call[1]}
    view, list_, array = "_ZN4View3getEv", "_ZN4List3getEv", "_ZN5Array3getEv"
    assert found == {("scan", view), (view, list_), (list_, array), ("twice", array)}


def after_calls(path, function):
    code = instructions(path, function)
    return [after for (_, text), (after, _) in zip(code, code[1:]) if "call" in text]


def sample_evenly(recording, path, bias, function, callers, count=40):
    for address, _ in instructions(path, function):
        recording.sample(bias + address, callers=callers, count=count)


# Cursor::valid and Order::less are both in the second slot of their vtables.
SAME_SLOT = PRELUDE + """
struct Cursor { virtual void first() {} virtual bool valid(); };
struct Order { virtual void first() {} virtual bool less(); };
extern "C" { Cursor *open_cursor(); void sort(Order *); }
#ifdef LIBRARY
bool Cursor::valid() { return g; }
Cursor *open_cursor() { static Cursor cursor; return &cursor; }
OWN static void step(Order *order) { g += order->less(); }
void sort(Order *order) { step(order); g++; }
#else
bool Order::less() { return g * 3 + 1 < g; }
int main() { Order order; g = open_cursor()->valid(); sort(&order); g++; }
#endif
"""


def test_a_librarys_virtual_call_is_not_taken_for_the_programs(tmp_path):
    """The stacks of Order::less lack step, and so leave the program at once, like main's."""
    need("ld.lld-22")
    (tmp_path / "app.cpp").write_text(SAME_SLOT)
    flags = [*CLANG, PROBES, "-fno-rtti", "-fno-exceptions", "-momit-leaf-frame-pointer", "app.cpp"]
    run(*flags, "-DLIBRARY", "-fPIC", "-shared", "-o", "lib.so", cwd=tmp_path)
    run(*flags, "lib.so", "-o", "app", cwd=tmp_path)
    recording = Recording(stacks=True)
    app, library = tmp_path / "app", tmp_path / "lib.so"
    bias, library_bias = recording.load(app), recording.load(library, bias=0x7f0000000000)
    callers = [library_bias + after_calls(library, "sort")[-1], bias + after_calls(app, "main")[-1]]
    sample_evenly(recording, app, bias, "main", [0x7e0000001000])
    sample_evenly(recording, app, bias, "_ZN5Order4lessEv", callers)
    recording.write(tmp_path / "perf.data")
    found = calls("--samples=perf.data", "--profile", "app", cwd=tmp_path)
    assert ("main", "sort") in found and ("main", "_ZN5Order4lessEv") not in found


LEAVES = PRELUDE + """
void dispatch(void), exported(void);
#ifdef LIBRARY
OWN static void target(void) { g = g * 3 + 1; }
void (*volatile pointer)(void) = target;
void dispatch(void) { pointer(); g++; }
void exported(void) { g = g * 5 + 2; }
static void *resolve(void) { return exported; }
void chosen(void) __attribute__((ifunc("resolve")));
#else
OWN void work(void) { dispatch(); exported(); g++; }
int main(void) { work(); return 0; }
#endif
"""


@pytest.mark.parametrize("bystander", ["exported", "resolve"])
def test_a_leaf_that_another_binary_calls_is_no_target_of_the_librarys(tmp_path, bystander):
    """A leaf has no frame, so its stacks go on with the call to its caller. The loader has none
    either, so a resolver that it runs shows like a leaf of the function that was interrupted."""
    need("ld.lld-22")
    (tmp_path / "app.c").write_text(LEAVES)
    flags = [*CLANG, PROBES, "-momit-leaf-frame-pointer", "app.c"]
    run(*flags, "-DLIBRARY", "-fPIC", "-shared", "-o", "lib.so", cwd=tmp_path)
    run(*flags, "lib.so", "-o", "app", cwd=tmp_path)
    recording = Recording(stacks=True)
    app, library = tmp_path / "app", tmp_path / "lib.so"
    bias, library_bias = recording.load(app), recording.load(library, bias=0x7f0000000000)
    to_work = [bias + after_calls(app, "main")[0]]
    to_dispatch = [bias + after_calls(app, "work")[0], *to_work]
    for function, callers in [("dispatch", to_dispatch), ("target", to_dispatch),
                              (bystander, to_work if bystander == "exported" else to_dispatch)]:
        sample_evenly(recording, library, library_bias, function, callers)
    recording.write(tmp_path / "perf.data")
    assert set(calls("--samples=perf.data", "--profile", "lib.so", cwd=tmp_path)) == {
        ("dispatch", "target")}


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


def build_arm(folder, *flags, source=ARM):
    need("ld.lld-22")
    (folder / "app.c").write_text(source)
    run(*CLANG, PROBES, "--target=aarch64-linux-gnu", "-nostdlib", "-static", "-fno-pic", *flags,
        "app.c", "-o", "app", cwd=folder)
    qemu.record_branches(folder / "app", folder / "perf.data")


def test_aarch64_calls_need_only_line_tables(tmp_path):
    """Those name no function without inlined calls, and a static one not as its probes do."""
    build_arm(tmp_path, "-gline-tables-only", "-funique-internal-linkage-names")
    found = calls("--samples=perf.data", "--profile", "app", cwd=tmp_path)
    (pick,) = {caller for caller, _ in found if caller.startswith("_ZL4picki.__uniq.")}
    assert {(caller, callee): found[caller.replace("pick", pick), callee]
            for caller, callee in ARM_CALLS} == ARM_CALLS


@pytest.mark.parametrize("flag", ["-g", "-gline-tables-only"])
def test_a_large_function_is_not_preinlined(tmp_path, flag):
    source = ARM.replace("leaf(int n) { SPIN(n); }",
                         'leaf(int n) { if (n > 9) __asm__(".rept 20000; nop; .endr"); g++; }')
    build_arm(tmp_path, flag, source=source)
    found = calls("--samples=perf.data", "--profile=preinlined", "app", cwd=tmp_path)
    text = probedump("--samples=perf.data", "--profile=preinlined", "--profile-format=text", "app",
                     cwd=tmp_path).stdout
    assert ("wrapper", "leaf") in found and not re.search(r"^ +\d+: leaf:", text, re.M)


def test_aarch64_call_of_an_unknown_inlinee_is_refused(tmp_path):
    """The two copies of pick are merged, so the call that they replaced has no index."""
    source = ARM.replace("{ pick(i); }", "{ if (i % 3) pick(i);\nelse pick(i + 1); }")
    build_arm(tmp_path, "-gline-tables-only", "-funique-internal-linkage-names", source=source)
    result = probedump("--samples=perf.data", "--profile", "app", status=2, cwd=tmp_path)
    assert "in drive" in result.stderr and "which inlined function" in result.stderr


@pytest.mark.parametrize("flag, loss, remedy", [
    ("-g", "llvm-objcopy-22 --strip-debug app", "--debug-file"),
    ("-gsplit-dwarf", "rm *.dwo", "put them in place"),
    ("-gdwarf-3", "true", "version 4")])
def test_aarch64_calls_without_dwarf_are_refused(tmp_path, flag, loss, remedy):
    need("llvm-objcopy-22")
    build_arm(tmp_path, flag)
    run("sh", "-c", loss, cwd=tmp_path)
    result = probedump("--samples=perf.data", "--profile", "app", status=2, cwd=tmp_path)
    assert remedy in result.stderr.splitlines()[-1]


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
