"""Paths in the tree. Whatever a name, a window or a test holds, it stays one component."""

import operator
import os
import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import TypeVar

# None leaves a side open.
Window = str | tuple[float | None, float | None] | None
Stamps = tuple[int | None, int | None] | None
Time = TypeVar("Time")

TABLE_FORMATS = "csv", "tsv", "jsonl", "parquet"

# ctffs cuts a longer name and gives it a hash.
LONGEST_NAME = 230


def escape(pattern: str, text: str) -> str:
    """Writes as %XX what the pattern matches."""
    return re.sub(pattern, lambda found: "".join(f"%{b:02X}" for b in os.fsencode(found[0])), text)


def several(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def class_stem(name: str) -> str:
    """Also escapes what fsspec would take for a pattern."""
    stem = escape(r"[\x00-\x1f\x7f/%=*?\[]|\A[.-]", name) or "%00"
    # ctffs works out the hash for any name that has an escape.
    return escape(r"\A[^%]", stem) if len(os.fsencode(stem)) > LONGEST_NAME else stem


def class_file(name: str) -> str:
    return f"parquet/{class_stem(name)}.parquet"


def spans_file(kind: str, by: str | Iterable[str], is_open: bool) -> str:
    """`kind` may also be as in the tree: by/COLUMNS/BEGIN..END."""
    columns = ",".join(several(by))
    if not columns and (typed := re.fullmatch(r"by/([^/]+)/(.+)", kind)):
        columns, kind = typed.groups()
    directory = "spans/open" if is_open else "spans"
    directory += f"/by/{component(columns)}" if columns else ""
    return f"{directory}/{'..'.join(map(class_stem, kind.split('..')))}.parquet"


def table_file(path: str) -> str:
    """`path` may have the extension of any format, as a listing gives it."""
    stem, _, extension = path.rpartition(".")
    return f"{stem if extension in TABLE_FORMATS else path}.parquet".lstrip("/")


def component(text: str) -> str:
    """A test or a list of columns, in which %XX keeps its meaning and any other % is itself."""
    return escape(r"/|%(?![0-9A-Fa-f]{2})|\A\.", text) or "%00"


def since_start(seconds: float) -> str:
    """By its decimal digits, so that 0.1 is exactly 100 ms."""
    return f"{max(round(Fraction(str(seconds)) * 10**9), 0)}ns"


def stamp(time_ns: int) -> str:
    """Refuses a float, which cannot hold a date to the nanosecond."""
    return f"@{operator.index(time_ns)}"


def between(ends: tuple[Time | None, Time | None], spell: Callable[[Time], str]) -> str:
    first, last = ("" if end is None else spell(end) for end in ends)
    return f"{first}..{last}"


def narrowed(
    under: str,
    host: str | None = None,
    window: Window = None,
    time_ns: Stamps = None,
    tests: str | Iterable[str] = (),
) -> str:
    """The directory, with a slash after it; or nothing for the top."""
    parts = [part for part in under.split("/") if part]
    if host is not None:
        parts = ["hosts", component(host), *parts]
    windows = [] if time_ns is None else [between(time_ns, stamp)]
    if window is not None:
        windows.append(window if isinstance(window, str) else between(window, since_start))
    for text in windows:
        # Both sides may be open, but to the kernel that is the parent directory.
        parts += ["time", "start.." if text in ("", "..") else escape(r"/|\A\.\Z", text)]
    for test in several(tests):
        parts += ["where", component(test)]
    return "".join(f"{part}/" for part in parts)


def url(path: str) -> str:
    """To fsspec, `::` chains one filesystem to another."""
    return "ctffs://" + escape("::+", path)
