"""Helpers for the end-to-end tests. tests/README.md lists them."""
from .binutils import functions, section_bytes, sections, symbols
from .program import PROBEDUMP, ROOT, need, probedump, run, sanitized

__all__ = ["PROBEDUMP", "ROOT", "functions", "need", "probedump", "run", "sanitized",
           "section_bytes", "sections", "symbols"]
