"""They are real files: exact sizes, reads at any offset, and the programs that rely on both."""

import errno
import mmap
import os
import random
import stat
import tarfile
from collections import Counter

import pytest

from support import expect
from support.fields import U32, String, Struct
from support.run import babeltrace, rows, tool
from support.samples import ticks
from support.trace import Trace

SWITCHES = "events/sched_switch.csv"


@pytest.fixture
def mount(ctffs, example):
    """Fresh, so that neither the index nor the page cache has the answer."""
    with ctffs.mount(example) as mount:
        yield mount


@pytest.fixture(scope="module")
def text(shared_ctffs, example):
    return shared_ctffs.cat(example)


@pytest.fixture(scope="module")
def switches(shared_ctffs, example):
    return shared_ctffs.cat(example, SWITCHES)


def check_random_reads(ctffs, trace, path, options=None):
    whole, rng = ctffs.cat(trace, path, options="index=none"), random.Random(path)
    assert len(whole) > 1000
    places = [len(whole) - 10, len(whole), len(whole) + 5000, 0]
    places += [rng.randrange(len(whole)) for _ in range(25)]
    with ctffs.mount(trace, options) as mount, open(mount / path, "rb", buffering=0) as file:
        assert os.fstat(file.fileno()).st_size == len(whole)
        for at in places:
            length = rng.choice([1, 100, 5000, 200_000])
            same = os.pread(file.fileno(), length, at) == whole[at : at + length]
            assert same, f"{length} bytes at {at}"
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for at in places[:7]:
        assert ctffs.cat(trace, path, "--offset", at, "--length", 300) == whole[at : at + 300]


@pytest.mark.parametrize(
    "path",
    [
        *(f"all/events.{ext}" for ext in expect.FORMATS),
        SWITCHES,
        "events/sched_process_fork.jsonl",
        "streams/channel0_1.tsv",
        "time/10s..30s.txt",
        "time/5s../streams/channel0_2/events/sched_wakeup.csv",
        "where/ret:lt:0/all/events.jsonl",
    ],
)
def test_any_read_equals_the_sequential_read(ctffs, large, path):
    check_random_reads(ctffs, large, path)


@pytest.mark.parametrize("options", ["threads=1", "threads=7", "cache=1M", "index=none"])
def test_options_change_no_byte(ctffs, large, options):
    check_random_reads(ctffs, large, SWITCHES, options)


@pytest.mark.parametrize(
    ("per_packet", "step", "options"),
    [
        (10**6, 1, {}),
        (3, 1, {}),
        (500, 0, {}),
        (500, 1, {"clock": None}),
        (500, 7, {"packet_fields": {"packet_size": 32}, "event_header": {"id": 8, "timestamp": 8}}),
    ],
    ids=["one-packet", "tiny-packets", "equal-times", "no-clock", "carried-clock"],
)
def test_reads_in_streams_of_awkward_shape(ctffs, tmp_path, per_packet, step, options):
    trace = Trace(**options)
    cls = trace.event_class("e", Struct(n=U32, filler=String(150)))
    for name in "ab":
        events = (cls(n * step, n=n, filler="x" * (n % 9)) for n in range(8000))
        trace.stream(name).fill(events, per_packet)
    trace.write(tmp_path)
    got = [(row["stream"], int(row["n"])) for row in ctffs.rows(trace, "events/e.csv")]
    expect.same_lines(got, [(e.stream.name, e.payload["n"]) for e in trace.events()])
    check_random_reads(ctffs, trace, "events/e.csv")


def test_text_is_babeltraces(text, example):
    expect.same_lines(text, babeltrace(example))


def test_every_listed_file_has_its_exact_size(ctffs, tmp_path, ctf):
    trace = ticks(ctf, step=10**6).write(tmp_path)
    with ctffs.mount(trace) as mount:
        paths = [str(p.relative_to(mount.path)) for p in mount.path.rglob("*") if p.is_file()]
        # Status files change as they are read, and the README may name the mount point.
        paths = [path for path in paths if not path.startswith((".ctffs", "README"))]
        assert len(paths) > 60
        assert b"".join(map(mount.read, paths)) == ctffs.cat(trace, *paths)


def test_top_directory_needs_no_decoding(mount):
    names = "all ctf ctf2 events info parquet processes profile spans streams threads time where"
    assert mount.list() == [".ctffs", "README.txt", *names.split()]
    tool("ls", "-l", mount.path)
    assert mount.status()["units sized"] == 0
    assert 5 < len(expect.lines(mount.read("README.txt"))) < 60


def test_listings(mount, example):
    def each_format(names):
        return sorted(f"{name}.{ext}" for name in names for ext in expect.FORMATS)

    assert mount.list("all") == each_format(["events"])
    assert mount.list("events") == each_format(example.answers["counts"])
    assert mount.list("streams") == each_format(f"channel0_{cpu}" for cpu in range(4))
    assert mount.list("where") == []
    assert {"status", "log"} <= set(mount.list(".ctffs"))


def test_class_files_hold_their_events(mount, example, text):
    counts = Counter(line.split()[3][:-1].decode() for line in expect.lines(text))
    assert counts == example.answers["counts"]
    for name, count in counts.items():
        assert [row["event"] for row in rows(mount.read(f"events/{name}.csv"))] == [name] * count


def test_declared_class_without_events(ctffs, tmp_path):
    trace = ticks()
    trace.event_class("never", Struct(n=U32))
    with ctffs.mount(trace.write(tmp_path)) as mount:
        assert "never.csv" not in mount.list("events")
        assert mount.read("events/never.csv") == b"time_ns,rel_ns,stream,event,n\n"
        assert mount.read("events/never.txt") == mount.read("events/never.jsonl") == b""


def test_trace_without_events(ctffs, tmp_path, ctf):
    trace = ticks(ctf, streams=0)
    trace.stream("idle").packet([], size=128)
    with ctffs.mount(trace.write(tmp_path)) as mount:
        assert mount.read("all/events.txt") == b""
        assert mount.read("all/events.csv").decode() == ",".join(expect.MIXED_COLUMNS) + "\n"
        assert mount.list("events") == mount.list("time") == []


def test_missing_names(mount):
    for name in "nope", "all/events.xml", "all/x.csv", "events/nope.csv", "streams/nope.txt":
        assert mount.errno(name) == errno.ENOENT, name


def test_attributes(mount, example):
    about = (mount / SWITCHES).stat()
    assert stat.S_ISREG(about.st_mode) and about.st_mode & 0o733 == 0o400
    assert (about.st_uid, about.st_gid) == (os.getuid(), os.getgid())
    assert about.st_blocks * 512 >= about.st_size > 0
    dates = [int(path.stat().st_mtime) for path in example.path.iterdir()]
    assert min(dates) <= int(about.st_mtime) <= max(dates)
    inodes = [(mount / "events" / name).stat().st_ino for name in mount.list("events")]
    assert len(set(inodes)) == len(inodes)


def test_nothing_can_be_changed(mount):
    file = mount / SWITCHES
    for change in (
        lambda: file.open("r+b"),
        file.unlink,
        lambda: file.chmod(0o666),
        (mount / "new").touch,
        (mount / "new").mkdir,
    ):
        with pytest.raises(OSError) as caught:
            change()
        assert caught.value.errno == errno.EROFS


def test_cat(mount, text):
    expect.same_lines(tool("cat", mount / "all/events.txt"), text)


def test_tail(mount, switches):
    assert tool("tail", "-3", mount / SWITCHES) == b"".join(expect.lines(switches)[-3:])


def test_tac(mount, text):
    expect.same_lines(tool("tac", mount / "all/events.txt"), expect.lines(text)[::-1])


def test_grep(mount, example):
    count = tool("grep", "-c", "ret = -", mount / "all/events.txt")
    assert int(count) == example.answers["failed_syscalls"]


def test_look(mount, text):
    prefix = text[text.index(b"\n", len(text) // 2) + 1 :][:23]
    want = [line for line in expect.lines(text) if line.startswith(prefix)]
    expect.same_lines(tool("look", prefix, mount / "all/events.txt"), want)


def test_cp(mount, switches, tmp_path):
    tool("cp", "-r", "--no-preserve=mode", mount / "events", tmp_path / "copy")
    expect.same_lines((tmp_path / "copy/sched_switch.csv").read_bytes(), switches)


def test_tar_of_sparse_files(mount, switches, tmp_path):
    tool("tar", "-cSf", tmp_path / "a.tar", "-C", mount.path, SWITCHES)
    with tarfile.open(tmp_path / "a.tar") as archive:
        expect.same_lines(archive.extractfile(SWITCHES).read(), switches)


def test_find_ends(mount):
    depths = tool("find", mount.path, "-printf", r"%d\n").split()
    assert max(map(int, depths)) == 3  # spans/open/TABLE


def test_mmap(mount, text):
    path = mount / "all/events.txt"
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as memory:
        assert memory[-100:] == text[-100:]
        expect.same_lines(memory[:], text)


def test_sendfile_without_stat(mount, text, tmp_path):
    source = os.open(mount / "all/events.txt", os.O_RDONLY)
    try:
        with (tmp_path / "copy").open("wb") as target:
            while os.sendfile(target.fileno(), source, None, 1 << 20):
                pass
    finally:
        os.close(source)
    expect.same_lines((tmp_path / "copy").read_bytes(), text)
