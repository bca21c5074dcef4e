"""The manual and the completions keep up with the program, and the examples are true."""
import os
import re

import pytest
from support import ROOT, need, plain, probedump, run
from support.manual import SESSION, with_real_output

COMPLETIONS = ROOT / "scripts/completion"
PAGES = sorted((ROOT / "man").glob("*.[1-9]"))
WITH_SESSIONS = [page for page in [ROOT / "README.md", *PAGES] if SESSION.search(page.read_text())]


@pytest.fixture(scope="module")
def options():
    found = set(re.findall(r"\[(--[a-z0-9-]+)", probedump("--usage").stdout))
    assert len(found) > 40
    return found


def entries(page):
    """The headings of a page's list items."""
    return " ".join(re.findall(r"^\.T[PQ]\n(.*)", plain(page), re.M))


def test_each_option_has_one_entry(options):
    described = [option for page in PAGES if page.suffix == ".1"
                 for option in re.findall(r"--[a-z0-9-]+", entries(page.name))]
    assert sorted(described) == sorted(options)


@pytest.mark.parametrize("document", WITH_SESSIONS, ids=lambda path: path.name)
def test_examples_show_their_real_output(document, case, tmp_path):
    """With PROBEDUMP_UPDATE_EXAMPLES=1, the document is rewritten instead."""
    need("jq")
    real = with_real_output(document, case("manual"), tmp_path)
    if os.environ.get("PROBEDUMP_UPDATE_EXAMPLES"):
        document.write_text(real)
    assert document.read_text().splitlines() == real.splitlines()


def test_each_json_kind_has_an_example():
    shown = set(re.findall(r'^\{"kind":"([a-z-]+)"', plain("probedump-output.5"), re.M))
    assert shown == set(re.findall(r"[a-z-]+", entries("probedump-output.5").partition(
        "summary, descriptor")[2])) | {"summary", "descriptor"}


def test_man_pages_name_each_finding_and_doubt():
    for source, page in [("verify/findings.c", "probedump-check.1"),
                         ("probes/records/placement.c", "probedump-placement.7")]:
        names = re.findall(r'\[PD_\w+\] = \{ "([a-z-]+)"', (ROOT / "src" / source).read_text())
        assert names and all(name in plain(page) for name in names)


def test_pages_have_the_programs_version():
    version = probedump("--version").stdout.strip()
    assert all(f'"{version}"' in page.read_text() for page in PAGES)


def bash_offers(*words):
    script = ('source "$0"; COMP_WORDS=(probedump "$@") COMP_CWORD=$#; '
              '_probedump; echo "${COMPREPLY[*]}"')
    return run("bash", "-c", script, COMPLETIONS / "probedump.bash", *words).stdout.split()


def test_bash_completion(options):
    assert {word.rstrip("=") for word in bash_offers("--")} == options
    assert bash_offers("--format", "=", "t") == bash_offers("--format", "t") == ["text", "tsv"]
    assert bash_offers("--profile", "=") == ["flat", "preinlined", "context", "folded"]
    assert bash_offers("--profile", "") == bash_offers("a.o") == []


def test_zsh_completion(options):
    need("zsh")
    specifications = run("zsh", "-fc", '_arguments() { print -rl -- "$@" }; source $0',
                         COMPLETIONS / "probedump.zsh").stdout
    assert set(re.findall(r"^(?:\*|\(.*\))?(--[a-z0-9-]*[a-z])", specifications, re.M)) == options
