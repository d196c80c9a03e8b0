"""Common Trace Format traces as Arrow tables, read by the ctffs program.

ctffs.read("/data/trace", "sched_switch", window=(2, 3), where=["prev_tid:gt:0"])
ctffs.spans("/data/trace", "syscalls").to_pandas()
ctffs.table("/data/trace", "profile/threads", columns=["comm", "cpu_ns"])
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from . import paths
from .paths import Stamps, Window
from .tree import Options, StrPath, TraceWarning, open_tree

if TYPE_CHECKING:
    import pyarrow

__all__ = ["TraceWarning", "classes", "read", "spans", "table", "tables", "url"]


def read(
    trace: StrPath,
    name: str,
    *,
    columns: str | Iterable[str] | None = None,
    window: Window = None,
    time_ns: Stamps = None,
    where: str | Iterable[str] = (),
    under: str = "",
    host: str | None = None,
    options: Options = (),
    program: StrPath = "ctffs",
) -> "pyarrow.Table":
    """The events of the class `name`, with all columns or with `columns`.

    `trace` is anything that ctffs opens, or a mount, or a narrowed directory of one. `window` is a
    pair of seconds since the first event, or text as in ctffs(7). `time_ns` is a pair of values of
    that column. `where` has tests as in ctffs(7). `under` is any other narrowed directory, such as
    `streams/channel0_1`. `host` is a hostname or a trace's directory. `options` are those of
    `ctffs -o`.

    Raises OSError with ctffs's message. Losses and damage come as TraceWarning.
    """
    path = paths.narrowed(under, host, window, time_ns, where) + paths.class_file(name)
    return _table(open_tree(trace, options, program).read(path), columns)


def spans(
    trace: StrPath,
    kind: str,
    *,
    by: str | Iterable[str] = (),
    open: bool = False,
    columns: str | Iterable[str] | None = None,
    window: Window = None,
    time_ns: Stamps = None,
    where: str | Iterable[str] = (),
    under: str = "",
    host: str | None = None,
    options: Options = (),
    program: StrPath = "ctffs",
) -> "pyarrow.Table":
    """The spans of a kind such as `syscalls`, or of two classes, `BEGIN..END`.

    Two classes are paired within a thread, or by equal values in the columns `by`. With `open`,
    the spans are those that have begun and not ended. The rest is as for read().
    """
    path = paths.narrowed(under, host, window, time_ns, where) + paths.spans_file(kind, by, open)
    return _table(open_tree(trace, options, program).read(path), columns)


def table(
    trace: StrPath,
    path: str,
    *,
    columns: str | Iterable[str] | None = None,
    window: Window = None,
    time_ns: Stamps = None,
    where: str | Iterable[str] = (),
    under: str = "",
    host: str | None = None,
    options: Options = (),
    program: StrPath = "ctffs",
) -> "pyarrow.Table":
    """Any table by its path, such as `profile/threads`. The rest is as for read()."""
    path = paths.narrowed(under, host, window, time_ns, where) + paths.table_file(path)
    return _table(open_tree(trace, options, program).read(path), columns)


def classes(
    trace: StrPath,
    *,
    under: str = "",
    host: str | None = None,
    options: Options = (),
    program: StrPath = "ctffs",
) -> list[str]:
    """The names of the event classes that occur, for read()."""
    schema = open_tree(trace, options, program).read(
        paths.narrowed(under, host) + "info/schema.json"
    )
    return [entry["name"] for entry in json.loads(schema)["classes"]]


def tables(
    trace: StrPath,
    *,
    under: str = "",
    host: str | None = None,
    options: Options = (),
    program: StrPath = "ctffs",
) -> list[str]:
    """The paths of the tables of spans and of the profile that the tree lists, for table()."""
    tree, found = open_tree(trace, options, program), set()
    top = paths.narrowed(under, host)
    tree.names(top.rstrip("/"))  # raises if there is no such directory
    for directory in "spans", "spans/open", "profile":
        with suppress(FileNotFoundError):
            for name in tree.names(top + directory) or []:
                stem, _, extension = name.rpartition(".")
                if extension in paths.TABLE_FORMATS:
                    found.add(f"{directory}/{stem}")
    return sorted(found)


def url(
    name: str,
    *,
    window: Window = None,
    time_ns: Stamps = None,
    where: str | Iterable[str] = (),
    under: str = "",
    host: str | None = None,
) -> str:
    """The ctffs:// URL of what read() gives, whatever characters the name and the tests have."""
    return paths.url(paths.narrowed(under, host, window, time_ns, where) + paths.class_file(name))


def _table(data: bytes, columns: str | Iterable[str] | None) -> "pyarrow.Table":
    # Only here, since the rest of the package works without it, and Debian 12 has none.
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
    known = file.schema_arrow.names
    wanted = known if columns is None else paths.several(columns)
    # pyarrow would leave it out in silence.
    if missing := [name for name in wanted if name not in known]:
        raise ValueError(f"there is no column `{missing[0]}`; the table has {', '.join(known)}")
    return file.read(wanted).select(wanted)
