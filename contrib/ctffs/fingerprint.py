"""A hash of what a table is made from: the trace's files, the options and the program."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .tree import Program

ARCHIVE = re.compile(r"\.(tar(\.\w+)?|t[gx]z|tbz2?|tzst|zip)\Z", re.IGNORECASE)
SETTING = re.compile(r"(?:\\.|[^,])+", re.DOTALL)

# They change no byte of a table.
NEUTRAL_OPTIONS = "index", "threads", "cache"


def trace_files(trace: Path) -> Iterator[Path]:
    if trace.is_dir():
        return trace.rglob("*")
    # A metadata file is read with the data beside it, and a data file with the metadata.
    return iter([trace]) if ARCHIVE.search(trace.name) else trace.parent.glob("*")


def fingerprint(tree: Program) -> str:
    trace = Path(tree.trace).resolve()
    files = [*trace_files(trace), Path(shutil.which(tree.program) or tree.program)]
    facts: list[object] = [trace, os.environ.get("TZ")]
    for setting in SETTING.findall(",".join(tree.settings)):
        name, _, value = re.sub(r"\\(.)", r"\1", setting).partition("=")
        if name in NEUTRAL_OPTIONS:
            continue
        facts.append(setting)
        # Any value may name a file or a trace. A sysroot is too large to go through.
        if value and os.path.exists(value):
            place = Path(value).resolve()
            facts.append(place)
            if name != "sysroot":
                files += trace_files(place) if name == "maps" or place.is_dir() else [place]
    for path in sorted(files):
        with suppress(OSError):
            # Unlike the other dates, ctime cannot be put back.
            if not path.is_dir():
                status = path.stat()
                facts.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
