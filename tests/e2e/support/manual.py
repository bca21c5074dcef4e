"""Reading the man pages."""
import re

from .program import ROOT


def plain(page):
    text = (ROOT / "man" / page).read_text()
    for escape, character in [("\\-", "-"), ("\\(aq", "'"), ("\\e", "\\")]:
        text = text.replace(escape, character)
    return text


def examples(page):
    return re.findall(r"^\.EX\n(.*?)^\.EE", plain(page), re.M | re.S)
