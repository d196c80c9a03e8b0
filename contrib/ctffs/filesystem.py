"""The tree as an fsspec filesystem. fsspec finds it through the package's entry point:

dask.dataframe.read_parquet("ctffs://parquet/sched_switch.parquet",
                            storage_options={"trace": "/data/trace"})
"""

import errno
import fnmatch
import inspect
import os
import re
from contextlib import suppress
from types import FrameType
from typing import Any, Literal, TypedDict

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from . import paths
from .fingerprint import fingerprint
from .tree import Mount, Options, Program, StrPath, open_tree, settings, warn

PREFIX = "ctffs://"

# Up to the last test or window. Those are in no listing, and a * or [ in them is for ctffs.
NARROWED = re.compile(r"(?:.*/)?(?:where/[^/]*:[^/]*|time/[^/*?]*(?:\.\.|\+-)[^/*?]*)/")
ANY_WINDOW = re.compile(r"((?:.*/)?time)/(?!\*\*/)([^/]*[*?][^/]*)/(.+)")

# fsspec's caches know a file only by its path. So they get paths below a directory that stands for
# the top, and whose name has the fingerprint of the trace.
VERSION = re.compile(r"\Aversion-[0-9a-f]{32}(/|\Z)")
CACHE_IN_CHAIN = re.compile(r"(cache|cached)(://)?::")


class Entry(TypedDict):
    name: str
    size: int
    type: Literal["file", "directory"]


def entry(name: str, size: int | None) -> Entry:
    return {"name": name, "size": size or 0, "type": "directory" if size is None else "file"}


def join(directory: str, name: str) -> str:
    return f"{directory}/{name}".strip("/")


def inner(path: str) -> str:
    """The path as ctffs knows it."""
    return VERSION.sub("", path)


def fsspec_frame() -> FrameType | None:
    """The nearest outside this module. fsspec tells a filesystem nothing about who is asking."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    return frame


def is_cache_asking() -> bool:
    frame = fsspec_frame()
    return bool(frame and frame.f_globals.get("__name__") == "fsspec.implementations.cached")


def chain_being_split() -> tuple[str, dict[str, Any]]:
    """The URL and fsspec's variables, if it is asking about a piece of one with `::`.

    fsspec cuts a URL at each `::`, and has no hook that sees the whole. Nothing can be chained
    below ctffs://, so there the `::` is part of a name, and the rest is on fsspec's stack.
    """
    frame = fsspec_frame()
    if frame is None or frame.f_code.co_name != "_un_chain":
        return "", {}
    url = frame.f_locals.get("path", "")
    return (url, frame.f_locals) if "::" in url else ("", {})


class CtffsFileSystem(AbstractFileSystem):
    """Read-only. Paths are those of a mount, such as `time/1s..2s/events/sched_switch.csv`.

    `trace`, `index` and `program` may hold `$VARIABLES`. The process that reads expands them, so
    each machine can keep its copy in a place of its own. `threads` is for each run of ctffs, and
    `options` are any others of `ctffs -o`.
    """

    protocol = "ctffs"

    def __init__(
        self,
        trace: StrPath,
        index: StrPath | None = None,
        program: StrPath = "ctffs",
        threads: int | None = None,
        options: Options = (),
        **fsspec_options: Any,
    ) -> None:
        super().__init__(**fsspec_options)
        self.trace, self.index, self.program, self.threads = trace, index, program, threads
        self.options = options
        self._strip_protocol = self._own_path  # type: ignore[assignment]

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        url, variables = chain_being_split()
        above, _, whole = url.partition(PREFIX)
        stripped = super()._strip_protocol(whole or path)
        if CACHE_IN_CHAIN.search(above) and "trace" in variables["kw"]:
            return cls(**variables["kw"])._versioned(stripped.lstrip("/"))
        return stripped.lstrip("/") if isinstance(stripped, str) else stripped

    def _own_path(self, path: Any) -> Any:
        """_strip_protocol() of an instance, which knows its trace."""
        if isinstance(path, list):
            return list(map(self._own_path, path))
        stripped = type(self)._strip_protocol(path)
        return self._versioned(stripped) if is_cache_asking() else stripped

    def _versioned(self, path: str) -> str:
        tree = self._tree()
        if isinstance(tree, Mount):
            raise ValueError(
                f"{self.trace} is a mount, and a cache could not tell when it changes: "
                "give the trace itself, or read the mount without a cache"
            )
        return join(f"version-{fingerprint(tree)}", inner(path))

    def expand_path(self, path: Any, *arguments: Any, **options: Any) -> Any:
        """A cache's cat() goes by these paths."""
        return super().expand_path(self._own_path(path), *arguments, **options)

    def get(self, rpath: Any, *arguments: Any, **options: Any) -> Any:
        """Keeps out of a cache what it would file under a path with no version."""
        if is_cache_asking() and not all(map(VERSION.match, paths.several(rpath))):
            raise ValueError("a cache needs the paths that fsspec.url_to_fs() gives for its URLs")
        return super().get(rpath, *arguments, **options)

    @staticmethod
    def _get_kwargs_from_urls(path: str) -> dict[str, Any]:
        """fsspec 2022 gives a chain's first filesystem none of the storage options."""
        url, variables = chain_being_split()
        options = variables.get("kwargs", {})
        return dict(options) if url.startswith(PREFIX) and "trace" in options else {}

    def unstrip_protocol(self, name: str) -> str:
        return paths.url(self._strip_protocol(name))

    def _tree(self) -> Program | Mount:
        index = self.index and os.path.expanduser(os.path.expandvars(self.index))
        values = settings({"index": index, "threads": self.threads}) + settings(self.options)
        return open_tree(os.path.expandvars(self.trace), values, os.path.expandvars(self.program))

    def run(self, verb: str, flags: list[str], *paths: str) -> bytes:
        """What a command of ctffs prints about these paths."""
        tree = self._tree()
        if isinstance(tree, Mount):
            raise ValueError(f"{self.trace} is a mount, and `ctffs {verb}` needs a trace")
        output, remarks = tree.run(verb, flags, *paths)
        warn(remarks)
        return output

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Entry] | list[str]:
        path = self._strip_protocol(path)
        if detail:
            sizes = self._tree().sizes(inner(path))
            return [entry(join(path, name), size) for name, size in sizes.items()]
        names = self._tree().names(inner(path))
        return [path] if names is None else [join(path, name) for name in names]

    def info(self, path: str, **options: Any) -> Entry:
        """Asks about the path itself, since narrowed names are in no listing."""
        path, tree = self._strip_protocol(path), self._tree()
        # A directory's sizes would take decoding. A table is worth asking about in one run.
        is_file = path.endswith((".parquet", ".csv")) or tree.names(inner(path)) is None
        return entry(path, tree.sizes(inner(path)).get("") if is_file else None)

    def glob(self, path: str, *arguments: Any, **options: Any) -> Any:
        """Raises for a malformed window or test, where fsspec would find nothing."""
        pattern = self._strip_protocol(path)
        if self.isfile(pattern):
            return {pattern: self.info(pattern)} if options.get("detail") else [pattern]
        found = {}
        for each in self._for_each_window(pattern + "/" * path.endswith("/")):
            narrowed = NARROWED.match(each)
            directory = narrowed[0] if narrowed else ""
            with suppress(FileNotFoundError):
                self.info(directory)
                below = Subtree(self, directory).glob(
                    each.removeprefix(directory), *arguments, **options | {"detail": True}
                )
                for name, details in below.items():
                    found[directory + name] = details | {"name": directory + name}
        return found if options.get("detail") else list(found)

    def _for_each_window(self, pattern: str) -> list[str]:
        """time/ lists its ready-made windows only as files, but each is a directory too."""
        if not (parts := ANY_WINDOW.fullmatch(pattern)):
            return [pattern]
        time, window, rest = parts.groups()
        files = fnmatch.filter(self._tree().names(inner(time)) or [], f"{window}.csv")
        return [f"{time}/{file.removesuffix('.csv')}/{rest}" for file in files]

    def _open(self, path: str, mode: str = "rb", **options: Any) -> "CtffsFile":
        if mode != "rb":
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)
        found = self.info(path)
        if found["type"] == "directory":
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        return CtffsFile(self, path, mode, **options | {"size": found["size"]})


class Subtree(AbstractFileSystem):
    """One directory as the root, so that fsspec's glob looks for no pattern in its name."""

    cachable = False

    def __init__(self, whole: CtffsFileSystem, directory: str) -> None:
        super().__init__()
        self.whole, self.directory = whole, directory

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        entries = self.whole._tree().sizes(inner(self.directory + path).strip("/")).items()
        return [entry(join(path, name), size) for name, size in entries]

    def info(self, path: str, **options: Any) -> Entry:
        found = self.whole.info(self.directory + path)
        found["name"] = path
        return found


class CtffsFile(AbstractBufferedFile):
    def _fetch_range(self, start: int, end: int) -> bytes:
        length = min(end, self.size) - start
        if length <= 0:
            return b""
        data: bytes = self.fs._tree().read(inner(self.path), start, length)
        if len(data) != length:
            raise OSError(errno.EIO, "shorter than when it was opened", self.path)
        return data
