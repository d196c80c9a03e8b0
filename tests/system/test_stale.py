"""Results are used only for the bytes that they were made from."""

import errno
import os
import shutil
from contextlib import suppress
from functools import partial

import pytest

from support.faults import append, deliver, shows
from support.fields import S32, U32, String, Struct
from support.run import tool, wait_until
from support.trace import Trace

ALL = "all/events.txt"
NAMES = [ALL, "where/name:eq:secret/all/events.csv", "spans/job_begin..job_end.csv"]
TIMES = [3000 + 20 * n for n in range(3000)]


class Jobs:
    """One stream of about 70 KB, with a name in its middle that is nowhere else."""

    def __init__(self, directory, filler=""):
        self.trace = Trace(env={"domain": "ust"}, event_context=Struct(vtid=S32))
        self.begin = self.trace.event_class("job_begin", Struct(name=String(), rest=String()))
        self.end = self.trace.event_class("job_end", Struct(n=U32))
        self.stream = self.trace.stream("s")
        events = (self.event(n, time, filler) for n, time in enumerate(TIMES))
        self.stream.fill(events, 100)
        self.path = self.trace.write(directory).path
        self.file = self.path / "s"

    def event(self, n, time, filler=""):
        if n % 2:
            event = self.end(time, n=n)
        else:
            event = self.begin(time, name="secret" if n == 1550 else "public", rest=filler)
        event.common = {"vtid": 7}
        return event

    def next_packet(self):
        start = TIMES[-1] + 100 * len(self.stream.packets)
        return self.stream.packet([self.event(0, start), self.event(1, start + 1)])


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path / "trace")


def scrub(path, more=b""):
    """Overwrites the name in place, perhaps appends, and puts the dates back."""
    before, at = path.stat(), path.read_bytes().index(b"secret")
    with path.open("r+b", buffering=0) as file:
        os.pwrite(file.fileno(), b"hidden", at)
        os.pwrite(file.fileno(), more, before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def read_all(ctffs, trace, options=None):
    with ctffs.mount(trace, options) as mount:
        return [mount.read(name) for name in NAMES], mount.status()


def truth(ctffs, trace):
    return [ctffs.cat(trace, name, options="index=none") for name in NAMES]


@pytest.mark.parametrize("where", ["in-place", "new-inode", "copy", "read-only-copy"])
def test_scrubbed_middle_with_the_same_size_and_dates(ctffs, jobs, tmp_path, where):
    index, trace = tmp_path / "index", jobs.path
    before, _ = read_all(ctffs, trace, f"index={index}")
    assert all(b"secret" in data for data in before)
    if where != "in-place":
        trace = shutil.copytree(trace, tmp_path / "copy")
    if where == "new-inode":
        trace = (trace / "s").replace(jobs.file).parent
    if where == "read-only-copy":
        index.chmod(0o444)
    scrub(trace / "s")
    for _ in range(2):
        after, _ = read_all(ctffs, trace, f"index={index}")
        assert after == truth(ctffs, trace) and b"secret" not in b"".join(after)


@pytest.mark.parametrize("mode", [0o600, 0o444], ids=["writable", "read-only"])
def test_copy_is_hashed_once_and_the_original_never(ctffs, jobs, tmp_path, mode):
    def work(trace):
        got, status = read_all(ctffs, trace, f"index={index}")
        assert got == want
        return status["files hashed"], status["units sized"]

    index = tmp_path / "index"
    want, _ = read_all(ctffs, jobs.path, f"index={index}")
    index.chmod(mode)
    copy = shutil.copytree(jobs.path, tmp_path / "copy", copy_function=shutil.copyfile)
    assert [work(t) for t in (jobs.path, copy, copy, jobs.path)] == [(0, 0), (1, 0), (0, 0), (0, 0)]
    scrub(copy / "s")
    assert read_all(ctffs, copy, f"index={index}")[0] == truth(ctffs, copy)


def test_index_of_a_window_vouches_for_no_copy_until_it_is_whole(ctffs, tmp_path):
    jobs, index = Jobs(tmp_path / "trace", "x" * 3000), tmp_path / "index"
    window = f"time/@{TIMES[1500]}..@{TIMES[1600]}/{NAMES[1]}"
    with ctffs.mount(jobs.path, f"index={index}") as mount:
        assert b"secret" in mount.read(window)
    of_window = shutil.copy(index, tmp_path / "partial")
    copy = shutil.copytree(jobs.path, tmp_path / "copy")
    ctffs.run("index", "-o", f"index={index}", jobs.path)
    assert read_all(ctffs, copy, f"index={index}")[1]["units sized"] == 0
    scrub(copy / "s")
    for used in of_window, index:
        with ctffs.mount(copy, f"index={used}") as mount:
            assert mount.read(window).count(b"\n") == 1


@pytest.mark.parametrize("stored", [False, True])
def test_plain_mount_notices_an_overwrite_in_a_file_that_grows(ctffs, jobs, stored):
    if stored:
        ctffs.run("index", jobs.path)
    with ctffs.mount(jobs.path) as mount:
        (mount / ALL).stat()
        scrub(jobs.file, jobs.next_packet().encode())
        assert mount.errno(ALL) == errno.EIO
    assert read_all(ctffs, jobs.path)[0] == truth(ctffs, jobs.path)


@pytest.mark.parametrize("options", [None, "index=none", "follow"])
def test_new_modification_time_fails_no_read(ctffs, jobs, options):
    os.utime(jobs.file, (1, 1))
    want = truth(ctffs, jobs.path)
    with ctffs.mount(jobs.path, options) as mount:
        (mount / ALL).stat()
        tool("touch", "-m", jobs.file)
        assert [mount.read(name) for name in NAMES] == want


@pytest.mark.parametrize("overwritten", [False, True])
def test_metadata_that_grows_under_a_plain_mount(ctffs, jobs, overwritten):
    text = (jobs.path / "metadata").read_bytes()
    with ctffs.mount(jobs.path) as mount:
        later = text.replace(b"job_", b"JOB_") if overwritten else text
        (jobs.path / "metadata").write_bytes(later + b"\n")
        if overwritten:
            assert mount.errno("ctf/metadata") == errno.EIO
        else:
            assert mount.read("ctf/metadata") == text


def is_replaced(path, inode):
    """A request that is the first to meet the overwrite fails."""
    with suppress(OSError):
        return path.stat().st_ino != inode


@pytest.mark.parametrize(
    ("grows", "filler"),
    [(False, ""), (True, ""), (True, "x" * 25000)],
    ids=["same-size", "grown", "grown-and-past-one-check"],
)
def test_follow_replaces_files_after_an_overwrite(ctffs, tmp_path, grows, filler):
    jobs = Jobs(tmp_path / "trace", filler)
    names = [*NAMES[1:], "ctf/s"] + ([] if filler else [ALL])
    with ctffs.mount(jobs.path, "follow") as mount:
        assert all(b"secret" in mount.read(name) for name in names)
        inodes = [(mount / name).stat().st_ino for name in names]
        scrub(jobs.file, jobs.next_packet().encode() if grows else b"")
        for name, inode in zip(names, inodes):
            wait_until(partial(is_replaced, mount / name, inode), f"a new {name}")
            shows(mount / name, ctffs.cat(jobs.path, name, options="index=none"))


def test_follow_keeps_files_that_only_grow(ctffs, jobs):
    with ctffs.mount(jobs.path, "follow") as mount:
        inodes = [(mount / name).stat().st_ino for name in NAMES]
        for change in jobs.file.touch, lambda: jobs.file.chmod(0o600), lambda: None:
            change()
            deliver(jobs.next_packet())
            for name, want in zip(NAMES, truth(ctffs, jobs.path)):
                shows(mount / name, want)
        assert [(mount / name).stat().st_ino for name in NAMES] == inodes


def test_follow_replaces_a_table_when_one_row_changes_and_no_length(ctffs, jobs):
    """A late event of the thread ends a job sooner, and the old end then closes nothing."""
    other = jobs.trace.stream("t")
    deliver(other.packet([jobs.event(1, 1000)]))
    with ctffs.mount(jobs.path, "follow") as mount:
        (want,) = truth(ctffs, jobs.path)[2:]
        shows(mount / NAMES[2], want)
        inode = (mount / NAMES[2]).stat().st_ino
        late = [jobs.event(1551, TIMES[1551] - 1)]
        append(jobs.path / "t", other.packet(late).encode())
        (later,) = truth(ctffs, jobs.path)[2:]
        assert later != want and len(later) == len(want)
        shows(mount / NAMES[2], later)
        assert (mount / NAMES[2]).stat().st_ino != inode
