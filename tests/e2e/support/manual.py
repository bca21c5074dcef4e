"""Reading the man pages and the README, and running their examples."""
import os
import re
import shutil

from .program import PROBEDUMP, ROOT, run

ROFF_ESCAPES = [("\\e", "\\"), ("\\-", "-"), ("\\(aq", "'")]
# An example that starts with a prompt is a session: commands, each followed by what it prints.
SESSION = re.compile(r"^(\.EX\n|```console\n)(\$ .*?)^(?=\.EE|```)", re.M | re.S)
# A command goes on in the next line after a backslash or a pipe.
COMMAND = re.compile(r"^\$ ((?:.*[\\|]\n)*.*\n)", re.M)
SEPARATOR = "\1"


def from_roff(text):
    text = re.sub(r"\\f[BIRP]|\\&", "", text)
    for escape, character in reversed(ROFF_ESCAPES):
        text = text.replace(escape, character)
    return text


def to_roff(text):
    for escape, character in ROFF_ESCAPES:
        text = text.replace(character, escape)
    return re.sub(r"^\.", r"\\&.", text, flags=re.M)


def plain(page):
    return from_roff((ROOT / "man" / page).read_text())


def examples(page, section=None):
    """The examples of a page, or of the section with that heading."""
    text = plain(page)
    if section:
        text = text.partition(f"\n.SH {section}\n")[2].partition("\n.SH ")[0]
    return re.findall(r"^\.EX\n(.*?)^\.EE", text, re.M | re.S)


def with_real_output(document, files, scratch):
    """The document's text, with what each of its sessions prints today.

    All the commands of one document run in one shell, in a copy of the folder `files`.
    """
    text = document.read_text()
    decode, encode = (str, str) if document.suffix == ".md" else (from_roff, to_roff)
    commands = [command for _, session in SESSION.findall(text)
                for command in COMMAND.findall(decode(session))]
    shutil.copytree(files, scratch, dirs_exist_ok=True)
    script = "exec 2>&1\n" + "".join(f"{command}printf {SEPARATOR}\n" for command in commands)
    path = f"{PROBEDUMP.parent}:/usr/lib/llvm-22/bin:{os.environ['PATH']}"
    outputs = iter(run("bash", "-c", script, cwd=scratch, env={"PATH": path}).stdout
                   .split(SEPARATOR))

    def replayed(session):
        return session[1] + encode("".join(f"$ {command}{next(outputs)}"
                                           for command in COMMAND.findall(decode(session[2]))))

    return SESSION.sub(replayed, text)
