"""Runs ctffs and other programs, always under a time limit."""

import csv
import functools
import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import expect

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = Path(os.environ.get("CTFFS", ROOT / "build/ctffs")).resolve()
TIMEOUT = int(os.environ.get("CTFFS_TEST_TIMEOUT", 120))
MODULE_TIMEOUT = 10 * TIMEOUT  # for a process that serves all the tests of a file
SANITIZER_REPORT = re.compile(rb"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")
BABELTRACE_FLAGS = ("--clock-gmt", "--clock-date", "--no-delta")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@functools.cache
def python_with(*modules):
    """An interpreter that has these modules: $CTFFS_TEST_PYTHON, or else this one."""
    python = os.environ.get("CTFFS_TEST_PYTHON", sys.executable)
    finds = "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
    if subprocess.run([python, "-c", finds, *modules], timeout=TIMEOUT).returncode:
        pytest.skip(f"{python} lacks one of {', '.join(modules)}; set CTFFS_TEST_PYTHON")
    return python


def need_fuse():
    need("fusermount3")
    try:
        os.close(os.open("/dev/fuse", os.O_RDWR))
    except OSError as error:
        pytest.skip(f"no FUSE: /dev/fuse: {error.strerror}")


def is_sanitized():
    """Such a build cannot run under `ulimit -v`."""
    return bool(re.search(rb"__[at]san_init", PROGRAM.read_bytes()))


def words(arguments):
    return [os.fspath(a) if isinstance(a, os.PathLike | bytes) else str(a) for a in arguments]


def in_mount_namespace(script):
    """The command that runs a shell script as root, with mounts of its own."""
    need("unshare")
    unshare = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--mount"]
    trial = subprocess.run([*unshare, "true"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"no private mount namespace: {trial.stderr.strip()}")
    return [*unshare, "sh", "-c", script]


def tool(*command, status=0, **options):
    """The standard output of another program, which must exist and succeed."""
    command = words(command)
    need(command[0])
    options.setdefault("env", os.environ | {"LC_ALL": "C"})
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, capture_output=True, timeout=TIMEOUT, **options)
    assert done.returncode == status, f"{command}: {done.stderr.decode(errors='replace')}"
    return done.stdout


def babeltrace(trace):
    return tool("babeltrace2", *BABELTRACE_FLAGS, trace)


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def is_mounted(path):
    """Asks the kernel's table, so that a stuck or dead daemon makes no difference."""
    escaped = re.sub(rb"[ \t\n\\]", lambda m: b"\\%03o" % m[0][0], os.fsencode(path.resolve()))
    table = Path("/proc/self/mounts").read_bytes().splitlines()
    return any(line.split()[1] == escaped for line in table)


def records(data):
    return [json.loads(line) for line in expect.lines(data)]


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline="")))


def parse_status(data):
    pairs = (line.split(": ", 1) for line in data.decode().splitlines() if ": " in line)
    return {key: int(value) if value.isdigit() else value for key, value in pairs}


def option_words(options):
    return ["-o", options] if options else []


class Mount:
    """A foreground daemon. `mount / "all"` is a path in it."""

    def __init__(self, path, process, log):
        self.path, self.process, self.log = path, process, log
        self.pid = None
        self.expected_status = 0  # None: any, for a test that kills the daemon

    def __truediv__(self, name):
        return self.path / name

    def read(self, name):
        """The file's bytes, which are as many as stat promised."""
        size, data = (self / name).stat().st_size, (self / name).read_bytes()
        length = len(data)
        assert length == size, name
        return data

    def records(self, name="all/events.jsonl"):
        return records(self.read(name))

    def list(self, name=""):
        return sorted(os.listdir(self / name))

    def status(self):
        return parse_status((self / ".ctffs/status").read_bytes())

    def errno(self, name):
        """Why the file cannot be read."""
        with pytest.raises(OSError) as caught:
            (self / name).read_bytes()
        return caught.value.errno

    def close(self):
        unmount(self.path)
        status = self.process.wait(TIMEOUT + 10)
        output = self.log.read_bytes()
        assert not SANITIZER_REPORT.search(output), output.decode(errors="replace")
        assert self.expected_status in (None, status), output.decode(errors="replace")


def unmount(path):
    if is_mounted(path):
        subprocess.run(["fusermount3", "-uz", path], capture_output=True, timeout=TIMEOUT)


class Ctffs:
    """The program under test, with a cache of its own."""

    def __init__(self, home, mount_timeout=TIMEOUT):
        self.home, self.cache, self.mount_points = home, home / "cache", []
        self.mount_timeout = mount_timeout
        self.env = os.environ | {"XDG_CACHE_HOME": str(self.cache), "LC_ALL": "C"}
        # Reports go to files, because a daemon has no standard error.
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
            ours = f"log_path={home}/sanitizer:exitcode=99:halt_on_error=1:print_stacktrace=1"
            self.env[name] = f"{os.environ.get(name, '')}:{ours}"

    def command(self, *arguments, ulimit=None):
        """`ulimit` is that builtin's arguments, such as "-n 64"."""
        limit = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh"] if ulimit else []
        return words([*limit, PROGRAM, *arguments])

    def run(self, *arguments, status=0, ulimit=None, timeout=TIMEOUT, **options):
        """`status` is the exit status to insist on, or a tuple of those allowed."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = self.command(*arguments, ulimit=ulimit)
        done = subprocess.run(command, timeout=timeout, **{"env": self.env} | pipes | options)
        errors = done.stderr or b""
        message = f"{command}: {errors.decode(errors='replace')}{self.reports()}"
        assert not SANITIZER_REPORT.search(errors), message
        assert done.returncode in (status if isinstance(status, tuple) else (status,)), message
        return done

    def cat(self, trace, *paths, options=None, **more):
        paths = paths or ["all/events.txt"]
        return self.run("cat", *option_words(options), trace, *paths, **more).stdout

    def records(self, trace, path="all/events.jsonl", **more):
        return records(self.cat(trace, path, **more))

    def rows(self, trace, path, **more):
        return rows(self.cat(trace, path, **more))

    def ls(self, trace, path="", **more):
        output = self.run("ls", trace, *([path] if path else []), **more).stdout
        return sorted(os.fsdecode(line[:-1]).rstrip("/") for line in expect.lines(output))

    def problems(self, trace):
        """What `check` prints about a trace that is readable but not healthy."""
        done = self.run("check", trace, status=3)
        return (done.stdout + done.stderr).decode(errors="replace")

    def check_all(self, trace, events=None, under=""):
        """all/ shows the builder's events, or those given, in every format."""
        events = trace.events() if events is None else events
        for extension in expect.FORMATS:
            expect.check(self.cat(trace, f"{under}all/events.{extension}"), extension, events)

    def mount_point(self):
        """A new directory, which is unmounted after the test whatever happens."""
        need_fuse()
        self.mount_points.append(self.home / f"mnt{len(self.mount_points)}")
        self.mount_points[-1].mkdir()
        return self.mount_points[-1]

    @contextmanager
    def mount(self, trace, options=None, *, at=None, ulimit=None):
        spare = self.mount_point()
        path, log, pid = at or spare, spare.with_suffix(".log"), spare.with_suffix(".pid")
        # The limit is kept outside this process, which a stuck daemon could block for good.
        guard = ["timeout", "-s", "KILL", self.mount_timeout]
        guard += ["sh", "-c", 'echo $$ >"$0" && exec "$@"', pid]
        command = self.command("-f", *option_words(options), trace, path, ulimit=ulimit)
        with log.open("wb") as output:
            process = subprocess.Popen(
                words(guard) + command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.env,
            )
        mount = Mount(path, process, log)
        try:
            wait_until(lambda: is_mounted(path) or process.poll() is not None, "the mount")
            assert process.poll() is None, log.read_text()
            mount.pid = int(pid.read_text())
            yield mount
        finally:
            mount.close()

    def copy_ctf2(self, trace, under=""):
        """Where `cp -r` has put the ctf2/ of the top or of a narrowed directory."""
        with self.mount(trace) as mount:
            copy = mount.path.with_suffix(".copy")
            tool("cp", "-r", "--no-preserve=mode", mount / f"{under}ctf2", copy)
        return copy

    def reports(self):
        return "".join(path.read_text(errors="replace") for path in self.home.glob("sanitizer.*"))

    def close(self):
        for path in self.mount_points:
            unmount(path)
        assert not self.reports(), self.reports()
