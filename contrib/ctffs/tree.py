"""The files of a trace, from runs of the ctffs program or from a mount."""

import errno
import os
import re
import stat
import subprocess
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .paths import several

StrPath = str | os.PathLike[str]
Options = str | Iterable[str] | Mapping[str, object]

ERRNO_LINE = re.compile(r"ctffs: errno (\d+)")
LONG_LINE = re.compile(r"(?P<kind>[d-])\S+ +(?P<size>\d+) (?P<name>.*)")
LOG = ".ctffs/log"
DAMAGE = "the trace has problems"  # how the log's line about damage begins


class TraceWarning(UserWarning):
    """What ctffs said beside its answer: lost events, damage, a window outside the trace."""


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        # Level 4 is the caller of ctffs.read().
        warnings.warn(line, TraceWarning, stacklevel=4)


def settings(options: Options) -> list[str]:
    """Values for -o. Text is as on the command line; the values of a mapping are literal.

    There, a list repeats its option.
    """
    if isinstance(options, Mapping):
        return [
            re.sub(r"[,\\]", r"\\\g<0>", name if value is True else f"{name}={value}")
            for name, values in options.items()
            for value in (values if isinstance(values, list | tuple) else [values])
            if value is not None and value is not False
        ]
    typed = (part for text in several(options) for part in re.split(r"(?:^|\s+)-o\s*", text))
    home = re.sub(r"[,\\]", r"\\\g<0>", os.path.expanduser("~"))
    return [part.replace("=~/", f"={home}/") for part in typed if part]


@dataclass
class Program:
    """Each request is one run of ctffs, so the trace must not change between them."""

    trace: str
    settings: list[str]
    program: str

    def run(self, verb: str, flags: list[str], *paths: str) -> tuple[bytes, list[str]]:
        """What it prints, and the lines of its standard error."""
        command = [self.program, verb, *flags, *(f"-o{setting}" for setting in self.settings)]
        command += ["--", self.trace, *(f"/{path}" for path in paths)]
        env = os.environ | {"CTFFS_ERRNO": "1"}
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env)
        except FileNotFoundError:
            # Not ENOENT, which readers would report as the table's.
            raise OSError(
                errno.ENOPKG,
                f"the ctffs program was not found as `{self.program}`. pip does not install it: "
                "build it as the README says, then put it on PATH or give its path as program=",
            ) from None
        lines = [os.fsdecode(line) for line in done.stderr.splitlines()]
        if not done.returncode:
            return done.stdout, lines
        codes = [int(found[1]) for found in map(ERRNO_LINE.fullmatch, lines) if found]
        message = "\n".join(line for line in lines if not ERRNO_LINE.fullmatch(line))
        code = codes[0] if codes else errno.EIO
        raise OSError(code, message or f"ctffs ended with status {done.returncode}")

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        flags = [f"--offset={offset}"] + ([] if length is None else [f"--length={length}"])
        data, remarks = self.run("cat", flags, path)
        warn(remarks)
        return data

    def _ls(self, flags: list[str], path: str) -> list[str]:
        listing, remarks = self.run("ls", flags, path)
        warn(remarks)
        return os.fsdecode(listing).split("\n")[:-1]

    def names(self, path: str) -> list[str] | None:
        """Those in a directory; None for a file, which ls prints as it was given."""
        names = self._ls([], path)
        return None if names == [f"/{path}"] else names

    def sizes(self, path: str) -> dict[str, int | None]:
        """By name, with None for a directory. A file's own has the empty name."""
        sizes = {}
        for line in self._ls(["-l"], path):
            if not (entry := LONG_LINE.fullmatch(line)):
                raise OSError(errno.EIO, f"ctffs ls printed {line!r}")
            name = "" if entry["name"].startswith("/") else entry["name"]
            sizes[name] = None if entry["kind"] == "d" else int(entry["size"])
        return sizes


@dataclass
class Mount:
    """A mount gives only error numbers. The words, and the warnings, are in its log."""

    top: Path
    directory: Path

    def _logged(self, *starts: str) -> list[str]:
        lines = map(os.fsdecode, (self.top / LOG).read_bytes().splitlines())
        return [f"ctffs: {line}" for line in lines if line.startswith(starts)]

    @contextmanager
    def _explained(self, path: str) -> Iterator[Path]:
        inner = self.directory / path
        try:
            yield self.top / inner
        except OSError as error:
            if lines := self._logged(*(f"{part}: " for part in (inner, *inner.parents))):
                raise OSError(error.errno, lines[-1]) from None
            raise

    def read(self, path: str, offset: int = 0, length: int | None = None) -> bytes:
        with self._explained(path) as whole, whole.open("rb") as file:
            file.seek(offset)
            data = file.read(-1 if length is None else length)
        warn(self._logged(f"{self.directory / path}: ", DAMAGE))
        return data

    def names(self, path: str) -> list[str] | None:
        with self._explained(path) as whole:
            return None if size_of(whole) is not None else sorted(os.listdir(whole))

    def sizes(self, path: str) -> dict[str, int | None]:
        names = self.names(path)
        with self._explained(path) as whole:
            return {name: size_of(whole / name) for name in ([""] if names is None else names)}


def size_of(path: Path) -> int | None:
    status = path.stat()
    return None if stat.S_ISDIR(status.st_mode) else status.st_size


def find_mount(place: str) -> Mount | None:
    path = Path(os.path.realpath(place))
    top = next(above for above in (path, *path.parents) if os.path.ismount(above))
    # Whatever else is in a mount, such as ctf2/, may be a trace of its own.
    is_tree = os.path.isfile(top / LOG) and (
        os.path.isdir(path / "where") or not os.path.exists(path)
    )
    return Mount(top, path.relative_to(top)) if is_tree else None


def open_tree(trace: StrPath, options: Options, program: StrPath) -> Program | Mount:
    place, values = os.path.expanduser(trace), settings(options)
    mount = find_mount(place)
    if mount and values:
        raise ValueError(f"{place} is a mount, whose options were set when it was mounted")
    return mount or Program(place, values, os.path.expanduser(program))
