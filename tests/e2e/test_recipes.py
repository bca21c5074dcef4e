"""The recipes of probedump-pipeline(7) run as they are printed, and do what the page says."""
import hashlib
import os
import re
import shutil

from support import (PROBEDUMP, ROOT, examples, need, plain, probedump, qemu, run, section_bytes,
                     sections)

PAGE = "probedump-pipeline.7"
SAMPLES = ROOT / "tests/cases/samples"


def follow(recipes, folder, status=0):
    """A program in the folder takes the place of the system's."""
    assert recipes
    return run("bash", "-e", "-o", "pipefail", "-c", "".join(recipes), cwd=folder, status=status,
               env={"PATH": f"{folder}:{PROBEDUMP.parent}:{os.environ['PATH']}"})


def section_names(path):
    return {section.name for section in sections(path)}


def test_every_recipe_is_run():
    assert examples(PAGE) == [recipe for section in ["A RELEASE", "ONE PROGRAM", "AARCH64"]
                              for recipe in examples(PAGE, section)]


def test_release(llvm_probes, tmp_path):
    need("cmake", "ld.lld-22", "llvm-bolt-22", "llvm-objcopy-22", "perf")
    (tmp_path / "source").mkdir()
    for source in [SAMPLES / "CMakeLists.txt", *SAMPLES.glob("service*")]:
        shutil.copy(source, tmp_path / "source")
    recipes = examples(PAGE, "A RELEASE")
    follow(recipes, tmp_path)

    assert "check passed" in (tmp_path / "comment.md").read_text()
    assert run(tmp_path / "stage/bin/service", "5").stdout == run(
        tmp_path / "probed/bin/service", "5").stdout
    assert ".note.bolt_info" in section_names(tmp_path / "stage/bin/service.debug")
    for name in ["bin/service", "lib/libscript.so", "lib/libstore.so", "lib/plugin.so"]:
        shipped, linked = tmp_path / "stage" / name, tmp_path / "linked" / name
        assert not {".symtab", ".debug_info"} & section_names(shipped)
        assert {".symtab", ".debug_info"} <= section_names(f"{shipped}.debug")
        assert section_bytes(shipped, ".llvm_stats").startswith(
            section_bytes(linked, ".llvm_stats"))
        (label,) = probedump("--stats", "--format=json", shipped).json("label")
        assert (label["key"], label["text"]) == ("Commit", "ab12cd")
        if name.startswith("lib"):
            assert llvm_probes("tsv", shipped) == llvm_probes("tsv", linked) != ""
    # One function of each binary. That of the program is static, and its name has no trace of the
    # folder that it was built in.
    path_hash = int(hashlib.md5(b"./service_main.cpp").hexdigest(), 16)
    for profile in ["app.prof", "next.prof"]:
        text = (tmp_path / profile).read_text()
        for name in ["script_run", "store_sort", "plugin_filter", f"__uniq.{path_hash}"]:
            assert re.search(rf"^\S*{name}:", text, re.M)

    # The same gate stops a build in which a hot function has changed.
    plugin = tmp_path / "source/service_plugin.c"
    plugin.write_text(plugin.read_text().replace("\tif (letter", "\tif (!letter)\n\t\treturn 0;\n"
                                                 "\tif (letter"))
    follow(["cmake --build objects/linked; cp objects/linked/plugin.so stage/lib\n",
            *(recipe for recipe in recipes if "--baseline" in recipe)], tmp_path, status=1)
    comment = (tmp_path / "comment.md").read_text()
    assert "check failed" in comment and "service_plugin.c" in comment


def test_one_program(lbrtrace, tmp_path):
    """A test machine may have no branch recorder, so the tracer stands in for perf -b."""
    need("llvm-bolt-22", "perf")
    shutil.copy(SAMPLES / "app.c", tmp_path)
    perf = tmp_path / "perf"
    perf.write_text(f'''#!/bin/sh
        case "$*" in
        "record -b -g"*) exec {lbrtrace} -g -o trace -b "$5" "$6" 40 ;;
        "record -b"*) exec {lbrtrace} -o trace -b "$4" "$5" 40 ;;
        esac
        exec {shutil.which("perf")} "$@"''')
    perf.chmod(0o755)
    follow(examples(PAGE, "ONE PROGRAM"), tmp_path)

    assert "main;work " in (tmp_path / "app.folded").read_text()
    changed = (tmp_path / "next/app.c").read_text().splitlines().index("\tif (r < 0) sink = r;") + 1
    advice = re.search(r"look at lines (\d+) to (\d+)", (tmp_path / "report.txt").read_text())
    assert int(advice[1]) < changed < int(advice[2])
    assert advice[0] in plain(PAGE)
    assert section_bytes(tmp_path / "moved/faster", ".text") == section_bytes(
        tmp_path / "faster", ".text") != section_bytes(tmp_path / "app", ".text")
    for program in ["shipped", "indexed", "next/app.bolt"]:
        assert run(tmp_path / program).stdout == run(tmp_path / "app").stdout


def test_aarch64(tmp_path):
    """A run under qemu stands in for the recording on an AArch64 machine."""
    need("ld.lld-22", "qemu-aarch64", "/usr/aarch64-linux-gnu/lib/libc.so.6")
    shutil.copy(SAMPLES / "app.c", tmp_path)
    build, _record, rebuild = examples(PAGE, "AARCH64")
    follow([build], tmp_path)
    qemu.record_time(tmp_path / "app", tmp_path / "perf.data")
    flags = build.partition("clang-22")[0]
    assert "Promote indirect call to op_add" in follow([flags, rebuild], tmp_path).stderr
    assert run("qemu-aarch64", tmp_path / "faster").stdout == run(
        "qemu-aarch64", tmp_path / "app").stdout
