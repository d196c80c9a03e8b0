"""What the tests of faults, of following and of concurrency share."""

import errno
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from .fields import U8, Struct
from .run import TIMEOUT, wait_until, words
from .samples import single


def write_endless(directory):
    """Eight thousand million one-byte events in a sparse file: no test waits for its size."""
    bare = {"packet_header": {}, "packet_fields": {}, "event_header": {}, "clock": None}
    trace = single(Struct(n=U8), [{"n": 1}], **bare).write(directory)
    os.truncate(directory / "s", 8 << 30)
    return trace


@contextmanager
def running(commands, **options):
    """Processes that do not outlive the block."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL} | options
    processes = [subprocess.Popen(words(command), **options) for command in commands]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.communicate(timeout=TIMEOUT)


@contextmanager
def waiting_readers(mount, paths):
    """A `stat` of each path, all of them waiting in the daemon."""

    def sleeps(process):
        text = Path(f"/proc/{process.pid}/stat").read_text()
        return "(stat) S" in text or "(stat) D" in text

    commands = [["env", "--default-signal=INT", "stat", mount / path] for path in paths]
    with running(commands, stderr=subprocess.DEVNULL) as readers:
        wait_until(
            lambda: all(map(sleeps, readers)) and count(mount, "task") > len(readers),
            "the readers to wait",
        )
        yield readers


def count(mount, what):
    """How many threads ("task") or descriptors ("fd") the daemon has."""
    return len(os.listdir(f"/proc/{mount.pid}/{what}"))


def states(pid):
    """Of the threads that are not dead yet."""
    found = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                found += (task / "stat").read_text().rpartition(") ")[2][0].strip("ZX")
    return found


def watchdog_of(mount):
    (child,) = Path(f"/proc/{mount.pid}/task/{mount.pid}/children").read_text().split()
    return int(child)


def kill(mount):
    mount.expected_status = None
    os.kill(mount.pid, signal.SIGKILL)
    mount.process.wait(TIMEOUT)


def read_until_error(path):
    """The bytes that came, and whether EIO ended them."""
    data = bytearray()
    try:
        with open(path, "rb", buffering=0) as file:
            while more := file.read(1 << 16):
                data += more
    except OSError as error:
        assert error.errno == errno.EIO
        return bytes(data), True
    return bytes(data), False


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def deliver(packet):
    """Appends a packet to its file, as a tracer would."""
    append(packet.stream.trace.path / packet.file, packet.encode())


def backdate(trace):
    """Else a new mount that follows holds its last events back, and adds them two seconds later."""
    for path in Path(trace).rglob("*"):
        os.utime(path, (1, 1))


def shows(path, want):
    """Waits until the file is `want`."""
    wait_until(lambda: path.exists() and path.read_bytes() == want, f"{path} to catch up")
