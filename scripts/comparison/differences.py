"""Names the ways in which two outputs differ, in words that many commands will share."""
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Object = dict[str, Any]


@dataclass(frozen=True, order=True)
class Difference:
    text: str
    is_addition: bool = False  # a program that reads the earlier output still works
    new_kind: str = ""  # objects of this kind appeared: an addition if it is a new kind


def shown(value: object) -> str:
    """Words, such as a placement, are kept. Other values would split one cause in many groups."""
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, str):
        return value if re.fullmatch(r"[a-z-]{1,24}", value) else "a string"
    return "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) \
        else "a number"


def of_values(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new.keys() - old.keys():
            yield Difference(f"field {path}.{key}", is_addition=True)
        for key, value in old.items():
            if key in new:
                yield from of_values(f"{path}.{key}", value, new[key])
            else:
                yield Difference(f"{path}.{key} is gone")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for old_item, new_item in zip(old, new):
            yield from of_values(f"{path}[]", old_item, new_item)
    elif old != new or type(old) is not type(new):
        change = "" if shown(old) == shown(new) else f" from {shown(old)} to {shown(new)}"
        yield Difference(f"{path} changed{change}")


def group_of(item: Object) -> tuple[str, str]:
    """Findings and ratios are told apart by name, so that one more does not shift the others."""
    kind = str(item.get("kind"))
    return kind, f" {item.get('name')}" if kind in ("finding", "ratio") else ""


def of_json(old: bytes, new: bytes) -> Iterator[Difference]:
    try:
        before, after = ([json.loads(line) for line in text.splitlines()] for text in (old, new))
    except ValueError:
        yield Difference("the output is not JSON")
        return
    groups: dict[tuple[str, str], tuple[list[Object], list[Object]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate([before, after]):
        for item in items:
            groups[group_of(item)][side].append(item)
    for (kind, name), (old_items, new_items) in groups.items():
        if len(old_items) < len(new_items):
            yield Difference(f"more objects of kind {kind}{name}", new_kind=kind)
        elif len(old_items) > len(new_items):
            yield Difference(f"fewer objects of kind {kind}{name}")
        else:
            for old_item, new_item in zip(old_items, new_items):
                yield from of_values(kind + name, old_item, new_item)
    kept = {group for group, sides in groups.items() if len(sides[0]) == len(sides[1])}
    orders = [[group for group in map(group_of, items) if group in kept]
              for items in (before, after)]
    if orders[0] != orders[1]:
        yield Difference("the objects are in another order")


def of_tsv(old: bytes, new: bytes, has_named_rows: bool) -> Iterator[Difference]:
    before, after = ([line.split(b"\t") for line in text.splitlines()] for text in (old, new))
    if has_named_rows and before:
        names = {row[0] for row in before}
        for row in after:
            if row[0] not in names:
                yield Difference(f"row {row[0].decode(errors='replace')}", is_addition=True)
        after = [row for row in after if row[0] in names]
    if len(before) != len(after):
        yield Difference("more rows" if len(before) < len(after) else "fewer rows")
    elif before != after and sorted(before) == sorted(after):
        yield Difference("the rows are in another order")
    else:
        for old_row, new_row in zip(before, after):
            name = f" in row {old_row[0].decode(errors='replace')}" if has_named_rows else ""
            if len(old_row) != len(new_row):
                yield Difference(f"{len(new_row)} columns, not {len(old_row)}",
                                 is_addition=len(old_row) < len(new_row))
            for column, (old_field, new_field) in enumerate(zip(old_row, new_row), 1):
                if old_field != new_field:
                    yield Difference(f"column {column} changed{name}")


def of_output(form: str, old: bytes, new: bytes, has_named_rows: bool = False) -> set[Difference]:
    """`form` is a value of --format, or "bytes". Text is for people, and may change."""
    if old == new or form == "text":
        return set()
    found = set(of_json(old, new) if form == "json"
                else of_tsv(old, new, has_named_rows) if form == "tsv" else [])
    return found or {Difference("the bytes of the output differ")}
