"""Things go wrong around a mount: the result is right bytes or an error, and nobody is stuck."""

import errno
import mmap
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from support import expect
from support.faults import append, kill, read_until_error, waiting_readers, write_endless
from support.run import TIMEOUT, is_mounted, need, tool, unmount, wait_until, words
from support.samples import ticks

ALL = "all/events.txt"


@pytest.fixture
def trace(tmp_path):
    return ticks(packets=8, events=200).write(tmp_path / "trace")


def overwrite_middle(path):
    """The number of an event far from both ends: the file stays a healthy stream."""
    data = path.read_bytes()
    with path.open("r+b") as file:
        file.seek(data.index((1602).to_bytes(4, "little")))
        file.write(b"\xff")


def keeping_date(change, path):
    before = path.stat()
    change(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def overwrite_keeping_date(path):
    keeping_date(overwrite_middle, path)


def write_other(path):
    other = ticks(packets=9, events=200, step=11).write(path.parent.with_name("other"))
    path.write_bytes((other.path / path.name).read_bytes())


def rename_other_over(path):
    other = ticks(packets=8, events=200, step=11).write(path.parent.with_name("other"))
    (other.path / path.name).rename(path)


def overwrite_through_mapping(path):
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[mapped.find((1602).to_bytes(4, "little"))] = 0xFF


def change_attributes(path):
    script = 'chmod a-w "$0" && chown "$(id -u)" "$0" && ln "$0" "${0%/*}/../link" && touch "$0"'
    tool("sh", "-c", script, path)


def and_then(first, second):
    return lambda path: (first(path), second(path))


# What is done to a stream's file, and whether the old bytes can still be had.
CHANGES = {
    "cut": (lambda path: os.truncate(path, path.stat().st_size // 2), False),
    "emptied": (lambda path: os.truncate(path, 0), False),
    "overwritten": (overwrite_middle, False),
    "overwritten-and-backdated": (overwrite_keeping_date, False),
    "overwritten-and-touched": (and_then(overwrite_middle, change_attributes), False),
    "touched-and-overwritten": (and_then(Path.touch, overwrite_keeping_date), False),
    "mapped-and-touched": (and_then(overwrite_through_mapping, Path.touch), False),
    "mapped": (overwrite_through_mapping, False),
    "mapped-and-backdated": (lambda path: keeping_date(overwrite_through_mapping, path), False),
    "attributes-changed": (change_attributes, True),
    "access-time-set": (lambda path: tool("touch", "-a", path), True),
    "written-again-longer": (write_other, False),
    "appended-to": (lambda path: append(path, path.read_bytes()), True),
    "renamed-over": (rename_other_over, True),
    "deleted": (lambda path: shutil.rmtree(path.parent), True),
    "moved-away": (lambda path: path.parent.rename(path.parent.with_name("away")), True),
}


@pytest.mark.parametrize("sized", [False, True], ids=["before-indexing", "after-indexing"])
@pytest.mark.parametrize("change", CHANGES)
def test_trace_changes_under_the_mount(ctffs, trace, change, sized):
    action, survives = CHANGES[change]
    want = expect.txt(trace.events())
    with ctffs.mount(trace) as mount:
        if sized:
            (mount / ALL).stat()
        action(trace.path / "cpu0")
        data, failed = read_until_error(mount / ALL)
        if survives:
            assert not failed
            expect.same_lines(data, want)
        else:
            assert failed and want.startswith(data)
            assert "cpu0" in (mount / ".ctffs/log").read_text()


def test_attributes_change_between_reads(ctffs, trace):
    path = trace.path / "cpu0"
    changes = [Path.touch, lambda path: append(path, bytes(100)), change_attributes]
    with ctffs.mount(trace) as mount:
        for change, extension in zip(changes, expect.FORMATS):
            change(path)
            expect.check(mount.read(f"all/events.{extension}"), extension, trace.events())
        path.chmod(0o644)
        overwrite_middle(path)
        assert mount.errno("ctf2/cpu0") == errno.EIO


def test_attributes_of_more_files_than_are_watched(ctffs, tmp_path):
    trace = ticks(streams=4100, packets=1, events=1).write(tmp_path / "trace")
    with ctffs.mount(trace) as mount:
        tool("chmod", "-R", "go-r", trace.path)
        expect.check(mount.read(ALL), "txt", trace.events())
        last = max(trace.path.glob("cpu*"))
        with last.open("r+b") as file:
            file.write(b"\0")
        assert mount.errno(f"ctf2/{last.name}") == errno.EIO


def test_overwritten_after_it_grew(ctffs, trace):
    with ctffs.mount(trace) as mount:
        append(trace.path / "cpu0", bytes(100))
        expect.check(mount.read(ALL), "txt", trace.events())
        overwrite_middle(trace.path / "cpu0")
        assert mount.errno("all/events.csv") == errno.EIO


def test_replaced_while_its_descriptor_was_given_up(ctffs, tmp_path):
    trace = ticks(streams=40).write(tmp_path / "trace")
    with ctffs.mount(trace, ulimit="-n 40") as mount:
        (mount / ALL).stat()
        trace.path.rename(tmp_path / "old")
        for path in ticks(streams=40, step=11).write(tmp_path / "new").path.iterdir():
            path.rename(tmp_path / "old" / path.name)
        assert read_until_error(mount / ALL) == (b"", True)


@pytest.mark.parametrize("options", [None, "follow"])
@pytest.mark.parametrize("place", ["mnt", "host/mnt", "host", "."])
def test_mount_point_inside_the_trace(ctffs, tmp_path, place, options):
    trace = ticks().write(tmp_path / "host")
    (tmp_path / place).mkdir(exist_ok=True)
    top = trace.path if place == "host" else tmp_path
    with ctffs.mount(top, options, at=tmp_path / place) as mount:
        want = expect.txt(trace.events())
        wait_until(lambda: (mount / ALL).read_bytes() == want, "all events")
        assert mount.read("info/problems.txt") == b""


def test_unmounting_while_busy(ctffs, trace):
    with ctffs.mount(trace) as mount, (mount / ALL).open("rb") as file:
        start = file.read(100)
        tool("fusermount3", "-u", mount.path, status=1)
        tool("fusermount3", "-uz", mount.path)
        assert not is_mounted(mount.path)
        expect.check(start + file.read(), "txt", trace.events())


def test_a_mount_that_ends_amid_requests_has_not_failed(ctffs, trace):
    """The last close ends the connection while the daemon fetches the RELEASEs of those before."""
    for files in range(2, 62):
        with ctffs.mount(trace) as mount:
            opened = [os.open(mount / "README.txt", os.O_RDONLY) for _ in range(files)]
            unmount(mount.path)
            for descriptor in opened:
                os.close(descriptor)
            assert mount.process.wait(TIMEOUT) == 0, mount.log.read_text()


def test_terminated_with_files_open(ctffs, trace):
    with ctffs.mount(trace) as mount:
        opened = [os.open(mount / name, os.O_RDONLY) for name in (ALL, "events", ".ctffs/status")]
        try:
            os.kill(mount.pid, signal.SIGTERM)
            assert mount.process.wait(TIMEOUT) == 0 and not is_mounted(mount.path)
            with pytest.raises(OSError):
                os.read(opened[0], 1)
        finally:
            for descriptor in opened:
                with suppress(OSError):
                    os.close(descriptor)


WAITING = [ALL, "streams/s.csv", "events/e.tsv", "info/summary.txt", "where/n:eq:1/" + ALL] * 4


@pytest.mark.concurrent
@pytest.mark.parametrize("options", ["threads=1", "threads=3", "threads=2,follow"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
def test_signal_frees_waiting_readers(ctffs, tmp_path, number, options):
    with (
        ctffs.mount(write_endless(tmp_path), options) as mount,
        waiting_readers(mount, WAITING) as readers,
    ):
        assert b"README.txt" in tool("ls", "-l", mount.path)
        for reader in readers[1::2] + readers[::2]:
            assert reader.poll() is None
            reader.send_signal(number)
            assert reader.wait(TIMEOUT) == -number
        assert (mount / ".ctffs/log").read_bytes() == b""


@pytest.mark.concurrent
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_end_of_the_daemon_frees_waiting_readers(ctffs, tmp_path, number):
    with ctffs.mount(write_endless(tmp_path)) as mount, waiting_readers(mount, WAITING) as readers:
        mount.expected_status = 0 if number == signal.SIGTERM else None
        os.kill(mount.pid, number)
        assert [reader.wait(TIMEOUT) for reader in readers] == [1] * len(readers)
        wait_until(lambda: not is_mounted(mount.path), "the mount to go")


def test_mount_point_is_cleared_after_sigkill(ctffs, trace):
    point = ctffs.mount_point()
    for _ in range(30):
        with ctffs.mount(trace, at=point) as mount:
            assert mount.read("README.txt")
            kill(mount)
            wait_until(lambda: not is_mounted(point), "the mount to go")
            assert not os.listdir(point)


def test_max_read_option(ctffs, trace):
    with ctffs.mount(trace, "max_read=8192") as mount:
        expect.check(mount.read(ALL), "txt", trace.events())


@pytest.fixture
def public():
    """A directory that another user can reach."""
    if os.geteuid():
        pytest.skip("only root can act as another user")
    need("setpriv")
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def as_nobody(*command):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    return subprocess.run(words([*nobody, *command]), capture_output=True, timeout=TIMEOUT)


@pytest.mark.parametrize("options", [None, "allow_other"])
def test_other_users_read_only_when_allowed(ctffs, trace, public, options):
    with ctffs.mount(trace, options, at=public) as mount:
        want = mount.read(ALL)
        assert as_nobody("cat", mount / ALL).stdout == (want if options else b"")
        assert (as_nobody("ls", mount.path).returncode == 0) == bool(options)


def test_other_users_cannot_read_the_index(ctffs, trace, public):
    ctffs.run("index", trace, env=ctffs.env | {"XDG_CACHE_HOME": str(public)})
    ctffs.run("index", "-o", f"index={public}/named", trace)
    assert as_nobody("ls", public).stdout == b"ctffs\nnamed\n"
    assert as_nobody("ls", public / "ctffs").returncode
    assert as_nobody("cat", public / "named").returncode


def test_cache_of_another_user_is_not_used(ctffs, trace, public):
    (public / "ctffs").mkdir()
    os.chown(public / "ctffs", 65534, 65534)
    done = ctffs.run("index", trace, env=ctffs.env | {"XDG_CACHE_HOME": str(public)}, status=1)
    assert b"another user" in done.stderr and not os.listdir(public / "ctffs")


def said_at_mounting(ctffs, trace):
    point = ctffs.mount_point()
    said = ctffs.run(trace, point).stderr.decode().replace(str(point), "MNT")
    unmount(point)
    return said


ONE_PROBLEM = "ctffs: 1 problem known so far; see MNT/info/problems.txt\n"


def test_one_line_for_problems_seen_at_once(ctffs, trace):
    assert said_at_mounting(ctffs, trace) == ""
    for name in "a", "b", "c":
        (trace.path / name).write_text("this is no stream\n" * 20)
    assert said_at_mounting(ctffs, trace) == ONE_PROBLEM.replace("1 problem", "3 problems")


@pytest.mark.parametrize("in_use", [False, True], ids=["alone", "beside-a-mount"])
def test_one_line_for_problems_that_a_check_found(ctffs, tmp_path, in_use):
    trace = ticks()
    trace.streams[0].packets[1].events[2].header["id"] = 99
    trace.write(tmp_path)
    with ctffs.mount(trace, None if in_use else "index=none") as other:
        other.read("info/packets.csv")
        assert said_at_mounting(ctffs, trace) == ""
        ctffs.run("check", trace, status=3)
        assert said_at_mounting(ctffs, trace) == ONE_PROBLEM
    assert said_at_mounting(ctffs, ticks().write(tmp_path)) == ""
