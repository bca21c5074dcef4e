"""Installing from a git URL and from the package, and using the result outside the checkout."""
import os
import re
import shutil
import sys

import pytest
from support import ROOT, examples, need, run, section_bytes

pytestmark = pytest.mark.packaging


def make(folder, *arguments, env=None):
    run("make", "-C", folder, f"-j{os.cpu_count()}", *arguments, env=env, timeout=600)


def version():
    return re.search(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[1]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A clone of the tarball's files, after `make deb`. Unoptimized, it builds in half the time."""
    need("git", "dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("packaging")
    make(ROOT, "dist", f"BUILD={folder}")
    run("tar", "-xf", f"probedump-{version()}.tar.gz", cwd=folder)
    sources = folder / f"probedump-{version()}"
    for command in [["init"], ["add", "."], ["commit", "-m", "sources"]]:
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command, cwd=sources)
    run("git", "clone", f"file://{sources}", folder / "clone")
    shutil.rmtree(sources)
    make(folder / "clone", "deb", env={"DEB_BUILD_OPTIONS": "noopt", "DEB_CFLAGS_APPEND": "-g0"})
    return folder / "clone"


def use_library(prefix, sample, folder, llvm_probes):
    """The manual's examples, and the header as C99 and as C++11."""
    (description,) = prefix.glob("lib/**/probedump.pc")
    env = {"PKG_CONFIG_PATH": str(description.parent),
           "LD_LIBRARY_PATH": str(description.parents[1])}
    configure = ["pkg-config", f"--define-variable=includedir={prefix}/include",
                 f"--define-variable=libdir={description.parents[1]}", "--cflags", "--libs"]
    shared, static = (run(*configure, *more, "probedump", env=env).stdout.split()
                      for more in [[], ["--static"]])
    _, in_c, in_python = examples("libprobedump.3")
    (folder / "example.c").write_text(in_c)
    rows = [line.split("\t") for line in llvm_probes("tsv", sample).splitlines()]
    addresses = sorted({row[0] for row in rows})
    for command in [["cc", "-std=c99", "example.c", *shared],
                    ["clang++-22", "-std=c++11", "-xc++", "example.c", *shared],
                    ["cc", "example.c", *(flag.replace("-lprobedump", "-l:libprobedump.a")
                                          for flag in static)]]:
        run(*command, "-Wall", "-Wextra", "-pedantic", "-Werror", "-o", "example", cwd=folder)
        assert run(folder / "example", sample, *addresses, env=env).stdout == llvm_probes(
            "lookup", sample, input="\n".join(addresses)) != ""
    assert sorted([int(word, 0) for word in line.split()] for line in run(
        sys.executable, "-c", in_python, sample, env=env).lines) == sorted(
            [int(row[0], 16), int(row[1], 16), int(row[2])] for row in rows)

    declared = set(re.findall(r"\b(probedump_\w+)\(", (prefix / "include/probedump.h").read_text()))
    declared = {name for name in declared if not name.endswith(("_visitor", "_relocator"))}
    for library, suffix in [(["-D", "libprobedump.so"], r"@@PROBEDUMP_\d+\.\d+"),
                            (["libprobedump.a"], "")]:
        defined = run("nm", "-g", "--defined-only", *library, cwd=description.parents[1]).stdout
        names = re.findall(r" [^A ] (\S+)", defined)
        assert {re.fullmatch(rf"(\w+){suffix}", name)[1] for name in names} == declared
    pages = "".join(page.read_text() for page in ROOT.glob("man/*.3"))
    assert all(f"{name}(" in pages for name in declared)


def use(prefix, sample, folder, llvm_probes):
    use_library(prefix, sample, folder, llvm_probes)
    program = prefix / "bin/probedump"
    assert run(program, "--version").stdout == f"probedump {version()}\n"
    assert "stale-samples" in run(program, "--stats", sample, cwd=folder).stdout
    assert "main" in run(program, "--probes-for-address=0-ffffff", sample, cwd=folder).stdout
    run(program, "--set-stat=Key=12", sample, "-o", "edited", cwd=folder)
    assert b"\3Key\4MTI=" in section_bytes(folder / "edited", ".llvm_stats")
    assert ({page.name.removesuffix(".gz") for page in prefix.glob("share/man/*/*")}
            == {page.name for page in ROOT.glob("man/*.[1-9]")})
    assert (prefix / "share/doc/probedump/CHANGELOG.md").is_file()
    assert (prefix / "share/bash-completion/completions/probedump").is_file()
    assert list(prefix.glob("share/zsh/*/_probedump"))


def test_install_from_a_git_url(case, clone, tmp_path, llvm_probes):
    make(clone, "install", "BUILD=build/deb", f"PREFIX={tmp_path}/prefix")
    use(tmp_path / "prefix", case("containers") / "base", tmp_path, llvm_probes)


def test_install_from_the_package(case, clone, tmp_path, llvm_probes):
    (package,) = clone.glob(f"build/probedump_{version()}_*.deb")
    assert run("dpkg-deb", "-f", package, "Version").stdout.strip() == version()
    depends = run("dpkg-deb", "-f", package, "Depends").stdout
    assert all(name in depends
               for name in ["libelf1", "libdw1", "libzydis", "libyaml", "libnettle"])

    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    run("dpkg", f"--root={root}", "--log=/dev/null", "--force-depends,not-root,bad-path", "-i",
        package)
    use(root / "usr", case("containers") / "base", tmp_path, llvm_probes)
    headers = run("readelf", "-dlW", "--dyn-syms", root / "usr/bin/probedump").stdout
    assert all(mark in headers for mark in ["BIND_NOW", "GNU_RELRO", " PIE", "__stack_chk_fail"])
