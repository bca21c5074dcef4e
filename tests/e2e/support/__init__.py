"""Helpers for the end-to-end tests. tests/README.md lists them."""
from .binutils import functions, section_bytes, sections, symbols
from .manual import examples, plain
from .program import PROBEDUMP, ROOT, need, probedump, run, sanitized

__all__ = ["PROBEDUMP", "ROOT", "examples", "functions", "need", "plain", "probedump", "run",
           "sanitized", "section_bytes", "sections", "symbols"]
