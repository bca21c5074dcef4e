"""Installing from a git URL and from the package, and using the result outside the checkout."""
import os
import re
import shutil

import pytest
from support import ROOT, need, run, section_bytes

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


def use(prefix, sample, folder):
    program = prefix / "bin/probedump"
    assert run(program, "--version").stdout == f"probedump {version()}\n"
    assert "stale-samples" in run(program, "--stats", sample, cwd=folder).stdout
    assert "main" in run(program, "--probes-for-address=0-ffffff", sample, cwd=folder).stdout
    run(program, "--set-stat=Key=12", sample, "-o", "edited", cwd=folder)
    assert b"\3Key\4MTI=" in section_bytes(folder / "edited", ".llvm_stats")
    assert len(list(prefix.glob("share/man/man[157]/probedump*"))) == 3
    assert (prefix / "share/bash-completion/completions/probedump").is_file()
    assert list(prefix.glob("share/zsh/*/_probedump"))


def test_install_from_a_git_url(case, clone, tmp_path):
    make(clone, "install", "BUILD=build/deb", f"PREFIX={tmp_path}/prefix")
    use(tmp_path / "prefix", case("containers") / "base", tmp_path)


def test_install_from_the_package(case, clone, tmp_path):
    (package,) = clone.glob(f"build/probedump_{version()}_*.deb")
    assert run("dpkg-deb", "-f", package, "Version").stdout.strip() == version()
    depends = run("dpkg-deb", "-f", package, "Depends").stdout
    assert all(name in depends
               for name in ["libelf1", "libdw1", "libzydis", "libyaml", "libnettle"])

    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    run("dpkg", f"--root={root}", "--log=/dev/null", "--force-depends,not-root,bad-path", "-i",
        package)
    use(root / "usr", case("containers") / "base", tmp_path)
    headers = run("readelf", "-dlW", "--dyn-syms", root / "usr/bin/probedump").stdout
    assert all(mark in headers for mark in ["BIND_NOW", "GNU_RELRO", " PIE", "__stack_chk_fail"])
