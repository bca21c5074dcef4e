"""The profiles that a build reads: llvm-profgen's defaults, its options, and clang's verdict."""
import re
import shutil

import pytest
from support import functions, probedump, run
from support.craft import guid

PROBES = "-fpseudo-probe-for-profiling"
BINARY = "--profile-format=extbinary"


def as_text(profile):
    return run("llvm-profdata-22", "merge", "--sample", "--text", profile, "-o", "-").stdout


def both(program, folder, kind, ours=(), theirs=()):
    """The paths of our profile and of llvm-profgen's."""
    trace = program.with_suffix(".lbr" if kind == "flat" else ".hybrid")
    probedump(f"--samples={trace}", f"--profile={kind}", BINARY, *ours, program,
              "-o", folder / "ours")
    run("llvm-profgen-22", f"--binary={program}", f"--perfscript={trace}", *theirs,
        "-o", folder / "theirs")
    return folder / "ours", folder / "theirs"


def section_flags(profile):
    return re.findall(r"(\w+) - .* Flags: (.*)", run(
        "llvm-profdata-22", "show", "--sample", "--show-sec-info-only", profile).stdout)


# app-lines is not pre-inlined here: by lines, llvm-profgen then loses calls of its recursion.
@pytest.mark.parametrize("name, kind", [("app-lines", "flat"), *(
    (name, kind) for name in ["app", "app-fs", "med", "words", "med-lines", "words-lines"]
    for kind in ["flat", "preinlined"])])
def test_default_profile_is_llvm_profgens(case, tmp_path, name, kind):
    program = case("traces") / name
    ours, theirs = both(program, tmp_path, kind)
    assert as_text(ours) == as_text(theirs) != ""
    assert section_flags(ours) == section_flags(theirs)
    assert probedump(f"--check-profile={ours}", "--fail-if=missing-samples>0", program).stdout


RAW = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--infer-missing-frames=0",
       "--compress-recursion=0"]


@pytest.mark.parametrize("kind, ours, theirs", [
    ("flat", "--trim-cold --cold-threshold=40",
     "--trim-cold-profile --profile-summary-cold-count=40"),
    ("flat", "--by-lines --update-totals", "--use-dwarf-correlation --update-total-samples"),
    ("flat", "--md5-names", "--use-md5"),
    ("preinlined", "--trim-cold --hot-threshold=90%",
     "--trim-cold-profile --profile-summary-cutoff-hot=900000"),
    ("preinlined", "--cold-threshold=99%", "--profile-summary-cutoff-cold=990000"),
    ("preinlined", "--preinline-limit=2", "--sample-profile-hot-inline-threshold=2"),
    ("preinlined", "--context-depth=2", "--csprof-max-context-depth=2"),
    ("preinlined", "--merge-cold --hot-threshold=50",
     "--csprof-merge-cold-context --profile-summary-hot-count=50"),
    ("context", "--merge-cold=2 --hot-threshold=50", "--csprof-merge-cold-context "
     "--csprof-max-cold-context-depth=2 --profile-summary-hot-count=50"),
    ("context", "--trim-cold --merge-cold --hot-threshold=50",
     "--trim-cold-profile --csprof-merge-cold-context --profile-summary-hot-count=50")])
def test_options_do_what_llvm_profgens_do(case, tmp_path, kind, ours, theirs):
    program = case("traces") / "med"
    usual = RAW if kind == "context" else []
    plain = as_text(both(program, tmp_path, kind, (), usual)[1])
    got, expected = map(as_text, both(program, tmp_path, kind, ours.split(),
                                      usual + theirs.split()))
    assert got == expected != plain


def test_symbol_list_and_compression(case, tmp_path):
    def symbols(profile):
        return run("llvm-profdata-22", "show", "--sample", "--show-prof-sym-list",
                   profile).stdout.split("Dump profile symbol list")[1].split()[1:]

    program = case("traces") / "med"
    ours, theirs = both(program, tmp_path, "flat", ["--symbol-list", "--compress"],
                        ["--populate-profile-symbol-list"])
    assert as_text(ours) == as_text(theirs)
    assert set(symbols(ours)) >= set(symbols(theirs)) != set()
    assert all("compressed" in flags for _, flags in section_flags(ours))


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize("name, kind", [("app", "flat"), ("app", "preinlined"),
                                        ("app-lines", "flat")])
def test_clang_builds_the_same_code(case, tmp_path, version, name, kind):
    shutil.copy(case("traces") / "app.c", tmp_path)
    ours, theirs = (
        run(f"clang-{version}", "-O2", "-g", PROBES if name == "app" else
            "-fdebug-info-for-profiling", "-S", "-o", "-", "app.c", "-Werror",
            f"-fprofile-sample-use={profile}", "-mllvm", "-report-profile-staleness", cwd=tmp_path)
        for profile in both(case("traces") / name, tmp_path, kind))
    assert ours.stdout == theirs.stdout and ".text.hot" in ours.stdout
    assert ours.stderr == theirs.stderr and not re.match(r"\([1-9]", ours.stderr)


def test_what_text_would_lose_is_written_as_extbinary_or_refused(case, tmp_path):
    program = case("traces") / "app-fs-lines"
    arguments = f"--samples={program}.lbr", "--profile", program
    for options in [], ["--profile-format=text", "-o", tmp_path / "p"]:
        assert "extbinary" in probedump(*arguments, *options, status=2).stderr
    probedump(*arguments, "-o", tmp_path / "p")
    assert "fs-discriminator" in run("llvm-profdata-22", "show", "--sample",
                                     "--show-sec-info-only", tmp_path / "p").stdout


@pytest.fixture
def profiled(tmp_path, lbrtrace):
    """profiled(KIND, COMPILER, ARGUMENT..., NAME=TEXT...) builds, traces and profiles a program."""
    def build(kind, *command, status=0, **sources):
        for name, text in sources.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        run(*command, "-no-pie", "-o", "app", cwd=tmp_path)
        run(lbrtrace, "-g", "-p", "3", "-o", "trace", "./app", cwd=tmp_path)
        return probedump("--samples=trace", f"--profile={kind}", "app", cwd=tmp_path,
                         status=status)
    return build


HOOKS = {
    "weak_c": "extern volatile int g; __attribute__((weak)) int hook(int x)"
              "{ for (int i = 0; i < x; i++) if (g & 1) g = i; return g; }",
    "strong_c": "extern volatile int g; int hook(int x) { return g + x; }",
    "main_c": "volatile int g; int hook(int); int main(void)"
              "{ for (int i = 0; i < 99; i++) g = hook(i); return 0; }"}


def test_checksum_is_that_of_the_function_that_ran(profiled, tmp_path):
    command = ["clang-22", "-O2", "-g", PROBES, "weak.c", "strong.c", "main.c"]
    result = profiled("flat", *command, **HOOKS)
    module = run(*command[:4], "-S", "-emit-llvm", "-o", "-", "strong.c", cwd=tmp_path).stdout
    checksum = re.search(r'i64 (\d+), !"hook"', module)[1]
    assert re.search(rf"^hook:.*\n(?: \d.*\n)+ !CFGChecksum: {checksum}$", result.stdout, re.M)
    assert "checksum" not in result.stderr
    # The linker keeps only the weak function's descriptor.
    result = profiled("flat", *command, "-ffunction-sections")
    assert "such as hook" in result.stderr and not re.search("^hook:", result.stdout, re.M)


def test_only_the_hotter_of_two_statics_of_a_name_is_counted(profiled, tmp_path):
    command = ["clang-22", "-O2", "-g", PROBES, "-fno-unique-internal-linkage-names"]
    twin = "extern volatile int g; static __attribute__((noinline)) void twin(void)"
    result = profiled(
        "flat", *command, "a.c", "b.c",
        a_c=twin + """{ if (g) g = 1; } volatile int g; void other(void);
            int main(void) { for (int i = 0; i < 20; i++) twin(); other(); return 0; }""",
        b_c=twin + "{ g = 7; } void other(void) { for (int i = 0; i < 99; i++) twin(); }")
    module = run(*command, "-S", "-emit-llvm", "-o", "-", "b.c", cwd=tmp_path).stdout
    checksum = re.search(r'i64 (\d+), !"twin"', module)[1]
    assert re.search(rf"^twin:.*\n 1: \d+\n !CFGChecksum: {checksum}$", result.stdout, re.M)
    assert "1 record, such as twin" in result.stderr


FILLER = '__asm__ volatile(".fill 50, 3, 0xc3ff48" ::: "rbx");'
LARGE = f"""volatile int g; __attribute__((noinline)) void larger(int x) {{ {FILLER} }}
    void large(int x) {{ g = x; larger(x); {FILLER} }}"""


def test_sizes_are_those_of_the_last_static_of_a_name(profiled, tmp_path):
    """`outer` has no code in the first `twin`. Taken as its size, that would stop its growth."""
    common = """extern volatile int g; void large(int), larger(int);
        static inline __attribute__((always_inline)) void inner(void)
            { for (int i = 0; i < 150; i++) large(i); }
        static inline __attribute__((always_inline)) void outer(int n)
            { if (n) { g = 1; g = 2; g = 3; g = 4; } inner(); }
        """
    profiled("flat", "clang-22", "-O2", "-g", PROBES, "-fno-unique-internal-linkage-names",
             "-Wl,-z,now", "a.c", "b.c", "c.c",
             a_c=common + """static __attribute__((noinline)) void twin(void) { outer(0); }
                 void other(void); int main(void) { twin(); other(); }""",
             b_c=common + """static inline __attribute__((always_inline)) void set(void) { g = 7; }
                 static __attribute__((noinline)) void twin(void) { set(); }
                 void other(void) { twin(); outer(1); }""",
             c_c=LARGE)
    probedump("--pin", "--in-place", tmp_path / "app")
    (tmp_path / "trace").rename(tmp_path / "app.hybrid")
    ours, theirs = (re.sub(".*!CFGChecksum.*", "", as_text(profile))
                    for profile in both(tmp_path / "app", tmp_path, "preinlined"))
    assert ours == theirs != ""


def test_inlined_probe_without_a_caller_gives_no_size(profiled, tmp_path):
    """Merged code can lose its inline stack, and then has a record like an empty function's."""
    profiled("flat", "clang-22", "-O2", "-g", PROBES, "-Wl,-z,now", "a.c", "c.c", c_c=LARGE,
             a_c=f"""void large(int); __attribute__((always_inline)) void outer(void)
                 {{ for (int i = 0; i < 150; i++) large(i); }}
                 int main(void) {{ outer(); __asm__(".pseudoprobe {guid("outer")} 1 0 0 main"); }}
                 """)
    (tmp_path / "trace").rename(tmp_path / "app.hybrid")
    ours, theirs = map(as_text, both(tmp_path / "app", tmp_path, "preinlined",
                                     ["--cold-threshold=40"], ["--profile-summary-cold-count=40"]))
    assert ours == theirs and re.search(r"^  \d+: larger:", theirs, re.M)


def test_sizes_are_found_under_any_name_of_a_function(profiled, tmp_path):
    """`outer` has no code in the destructor, whose record is not named for its first symbol."""
    profiled("flat", "clang-22", "-O2", "-g", PROBES, "-fno-exceptions", "-Wl,-z,now", "a.cpp",
             "c.c", c_c=LARGE, a_cpp=f"""extern "C" void large(int);
                 #define INLINED static inline __attribute__((always_inline))
                 INLINED void inner() {{ for (int i = 0; i < 150; i++) large(i); }}
                 INLINED void outer(int n) {{ if (n) {{ {FILLER * 3} }} inner(); }}
                 struct B {{ ~B(); }};
                 __attribute__((noinline)) B::~B() {{ outer(0); }}
                 __attribute__((noinline)) void other() {{ outer(1); }}
                 int main() {{ for (int i = 0; i < 5; i++) {{ B b; }} other(); }}""")
    assert re.findall(r"_ZN1BD(.)Ev", run("nm", "-p", tmp_path / "app").stdout) == ["1", "2"]
    (tmp_path / "trace").rename(tmp_path / "app.hybrid")
    ours, theirs = map(as_text, both(tmp_path / "app", tmp_path, "preinlined"))
    assert ours == theirs != ""


@pytest.mark.parametrize("flag", [PROBES, "-fdebug-info-for-profiling"])
def test_resuming_a_coroutine_is_no_entry(case, profiled, flag):
    source = (case("coroutine") / "c.cc").read_text().replace(
        "{ co(c);", "{ for (int i = 0; i < 50; i++) { co(c);").replace(
        "destroy(frame); }", "destroy(frame); } }")
    text = profiled("context", "clang++-22", "-std=c++20", "-fno-exceptions", "-O2", "-g", flag,
                    "c.cc", c_cc=source).stdout
    assert "_Z2coi" in text and not re.search(r"\.(resume|destroy)", text)
    assert len(re.findall(r"^\[main:[\d.]+ @ _Z2coi\]:\d+:[1-9]", text, re.M)) == 1


def test_call_target_has_no_cfi_suffix(profiled, tmp_path):
    text = profiled(
        "flat", "clang-22", "-O2", "-g", PROBES, "-flto=thin", "-fvisibility=hidden",
        "-fsanitize=cfi-icall", "-fno-sanitize-ignorelist", "--ld-path=ld.lld-22", "a.c", "main.c",
        a_c="volatile int g; __attribute__((noinline)) void step(int x) { g += x; }\n"
            "void (*volatile hook)(int) = step;",
        main_c="void step(int); extern void (*volatile hook)(int);\n"
               "int main(void) { for (int i = 0; i < 99; i++) step(i); hook(0); }").stdout
    assert "step.cfi" in functions(tmp_path / "app")
    assert re.search(r" step:[1-9]", text) and ".cfi" not in text


def test_caller_without_dwarf_cuts_the_context(profiled, tmp_path):
    (tmp_path / "main.c").write_text(HOOKS["main_c"])
    run("clang-22", "-O2", "-c", "main.c", cwd=tmp_path)
    assert re.search(r"^\[hook\]:[1-9]", profiled(
        "context", "clang-22", "-O2", "-g", "strong.c", "main.o", **HOOKS).stdout, re.M)


def test_line_tables_alone_give_stacks_but_no_profile(profiled, tmp_path):
    command = ["clang-22", "-O2", "-gline-tables-only", "-funique-internal-linkage-names", "a.c"]
    result = profiled(
        "folded", *command,
        a_c="volatile int g; static void step(int x) { g -= x; }\n"
            "static __attribute__((noinline)) void work(int x) { step(x); }\n"
            "int main(void) { for (int i = 0; i < 99; i++) work(i); }")
    (name,) = (name for name in functions(tmp_path / "app") if name.startswith("_ZL4work"))
    assert f"{name};step" in result.stdout
    assert "-fdebug-info-for-profiling" in profiled("flat", *command, status=2).stderr


def test_gccs_internal_functions_have_their_symbols_names(profiled, tmp_path):
    result = profiled("flat", "g++", "-O2", "-g", "a.cc", a_cc="""volatile int g; namespace {
        struct D { __attribute__((noipa)) static void f() { g += 1; } };
        struct E { __attribute__((noipa)) static void f() { g += 2; } }; }
        int main() { auto both = [] { D::f(); E::f(); }; for (int i = 0; i < 99; i++) both(); }""")
    assert set(re.findall(r"^(\S+?):", result.stdout, re.M)) == {"main"} | {
        name for name in functions(tmp_path / "app") if name.endswith("1fEv")}
    assert "-g" not in result.stderr


def test_folded_frame_has_no_semicolon(profiled, tmp_path):
    profiled("flat", "clang-22", "-O1", "-g", PROBES, "a.c", a_c="""volatile int g;
        void f(int) __asm__("_RNvXs_Cs1234_5crateAhj4_NtB4_5Trait3run");
        __attribute__((noinline)) void f(int n) { for (int i = 0; i < n; i++) g += i; }
        int main(void) { f(99); }""")
    assert "main;<[u8: 4] as crate::Trait>::run " in probedump(
        "--samples=trace", "--profile=folded", "-C", "app", cwd=tmp_path).stdout


@pytest.mark.parametrize("flag", [PROBES, "-fdebug-info-for-profiling"])
def test_symbol_list_lacks_what_ran_and_could_not_be_counted(profiled, tmp_path, flag):
    (tmp_path / "strong.c").write_text(HOOKS["strong_c"] + "void never(void) { g = 0; }")
    run("clang-22", "-O2", "-c", "strong.c", cwd=tmp_path)
    profiled("flat", "clang-22", "-O2", "-g", flag, "main.c", "strong.o", main_c=HOOKS["main_c"])
    probedump("--samples=trace", "--profile", BINARY, "--symbol-list", "app", "-o", "prof",
              cwd=tmp_path)
    listed = run("llvm-profdata-22", "show", "--sample", "--show-prof-sym-list", "prof",
                 cwd=tmp_path).stdout.split("Dump profile symbol list")[1].split()
    assert {"main", "never", "hook"} & set(listed) == {"main", "never"}
