"""The index is a cache: built as needed, reused, and rebuilt when the trace changes."""

import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support import event_lines, expect
from support.faults import waiting_readers, write_endless
from support.fields import U8, Struct
from support.run import TIMEOUT
from support.samples import make_trace, single, ticks, user_space
from support.trace import Clock

ALL = "all/events.txt"
COLUMNS = "stream,file,offset,size,content_size,begin_ns,end_ns,seq_num,discarded"


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """About 40 units and 640 blocks."""
    return make_trace(tmp_path_factory.mktemp("long") / "trace", "--size", "40M", "--cpus", 2)


def size_everything(ctffs, trace, options=None):
    """The sizes, and the daemon's status after finding them."""
    with ctffs.mount(trace, options) as mount:
        names = [f"all/events.{ext}" for ext in expect.FORMATS] + ["events/sched_switch.csv"]
        return [(mount / name).stat().st_size for name in names], mount.status()


def test_next_mount_reuses_the_index(ctffs, large):
    sizes, first = size_everything(ctffs, large)
    again, second = size_everything(ctffs, large)
    assert again == sizes
    assert first["units sized"] >= 6 and second["units sized"] == 0
    assert Path(first["index"]).is_relative_to(ctffs.cache / "ctffs")


def test_index_command_leaves_nothing_to_do(ctffs, large):
    done = ctffs.run("index", large)
    assert b"\r" not in done.stdout + done.stderr
    assert size_everything(ctffs, large)[1]["units sized"] == 0


def test_other_spelling_of_the_path_shares_the_index(ctffs, large, tmp_path):
    (tmp_path / "link").symlink_to(large.path)
    ctffs.run("index", "link/", cwd=tmp_path)
    assert size_everything(ctffs, large)[1]["units sized"] == 0


def test_index_in_a_named_file(ctffs, large, tmp_path):
    ctffs.run("index", "-o", "index=own.db", large, cwd=tmp_path)
    status = size_everything(ctffs, large, f"index={tmp_path}/own.db")[1]
    assert (status["index"], status["units sized"]) == (f"{tmp_path}/own.db", 0)
    assert not ctffs.cache.exists()


def test_no_index(ctffs, large):
    for _ in range(2):
        status = size_everything(ctffs, large, "index=none")[1]
        assert status["index"] == "memory" and status["units sized"] > 0
    assert not ctffs.cache.exists()


def test_cache_defaults_to_the_home_directory(ctffs, example, tmp_path):
    env = {k: v for k, v in ctffs.env.items() if k != "XDG_CACHE_HOME"} | {"HOME": str(tmp_path)}
    ctffs.run("index", example, env=env)
    assert list((tmp_path / ".cache/ctffs").iterdir())


def test_nothing_is_written_inside_the_trace(ctffs, tmp_path):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in [tmp_path, *tmp_path.rglob("*")]}

    trace = ticks().write(tmp_path)
    before = snapshot()
    ctffs.run("index", trace)
    ctffs.check_all(trace)
    assert snapshot() == before


def test_window_on_a_new_trace_sizes_only_its_packets(ctffs, long):
    with ctffs.mount(long) as mount:
        assert mount.read("time/30s..+10ms.txt")
        assert mount.status()["units sized"] <= 4
        (mount / ALL).stat()
        assert mount.status()["units sized"] >= 30


def test_one_stream_sizes_only_itself(ctffs, long):
    with ctffs.mount(long) as mount:
        (mount / "streams/channel0_1.txt").stat()
        one = mount.status()["units sized"]
        (mount / ALL).stat()
        assert 0 < one < 0.7 * mount.status()["units sized"]


def test_seek_decodes_few_blocks(ctffs, long):
    ctffs.run("index", long)
    with ctffs.mount(long) as mount, (mount / ALL).open("rb", buffering=0) as file:
        file.seek(-100, os.SEEK_END)
        assert expect.date(long.answers["last_ns"]).encode() in (
            os.pread(file.fileno(), 1000, file.tell() - 900)
        )
        assert 0 < mount.status()["blocks decoded"] < 64


def rewrite(ctffs, old, new, directory):
    """Indexes one trace, then writes the other over it. Dates are kept, as `cp -p` would."""
    ctffs.run("index", old.write(directory))
    ctffs.check_all(old)
    dates = {path: path.stat() for path in directory.iterdir()}
    for path in dates:
        path.unlink()
    new.write(directory)
    for path in dates.keys() & set(directory.iterdir()):
        os.utime(path, ns=(dates[path].st_atime_ns, dates[path].st_mtime_ns))
    with ctffs.mount(new) as mount:
        for ext in expect.FORMATS:
            expect.check(mount.read(f"all/events.{ext}"), ext, new.events())


@pytest.mark.parametrize(
    "change",
    [{"packets": 5}, {"packets": 2}, {"streams": 3}, {"streams": 1}, {"step": 10**6}],
    ids=["grown", "shrunk", "more-streams", "fewer-streams", "same-size"],
)
def test_changed_data_is_indexed_again(ctffs, tmp_path, change):
    rewrite(ctffs, ticks(), ticks(**change), tmp_path)


def test_changed_metadata_alone_is_indexed_again(ctffs, tmp_path):
    trace = ticks().write(tmp_path)
    ctffs.run("index", trace)
    trace.stream_classes[0].event_classes[0].name = "a_longer_name"
    trace.stream_classes[0].clock = Clock(1000, seconds=1500000000)
    (tmp_path / "metadata").write_bytes(trace.metadata())
    with ctffs.mount(trace) as mount:
        expect.check(mount.read("all/events.csv"), "csv", trace.events())


def test_earlier_stream_changes_every_rel_ns(ctffs, tmp_path):
    trace = ticks(start=10**12).write(tmp_path)
    ctffs.run("index", trace)
    packet = trace.stream("early").packet([trace.stream_classes[0].event_classes[0](1, n=0)])
    (tmp_path / "early").write_bytes(packet.encode())
    with ctffs.mount(trace) as mount:
        expect.check(mount.read("all/events.csv"), "csv", trace.events())


def test_one_index_file_for_one_trace_after_another(ctffs, tmp_path):
    for name, trace in ("a", ticks()), ("b", ticks(step=10**6)):
        with ctffs.mount(trace.write(tmp_path / name), f"index={tmp_path}/own.db") as mount:
            expect.check(mount.read("all/events.csv"), "csv", trace.events())


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def restore_index(release, trace, index, mode):
    for path in trace.path.iterdir():
        os.utime(path, (1700000000, 1700000000))
    with closing(sqlite3.connect(index)) as database:
        database.executescript(Path(__file__).with_name(f"index-{release}.sql").read_text())
    index.chmod(mode)
    return index


@pytest.mark.parametrize("mode", [0o600, 0o444], ids=["writable", "read-only"])
def test_index_of_release_1_1(ctffs, tmp_path, mode):
    """It has the sizes of files in which the second call is named like the first."""
    trace = user_space("+a call . lost . call").write(tmp_path / "trace")
    option = f"index={restore_index('1.1', trace, tmp_path / 'own.db', mode)}"
    with ctffs.mount(trace, option) as mount:
        assert [row["name"] for row in mount.records("spans/calls.jsonl")] == ["a+0x10", "0x10010"]
        for path in "spans/calls.csv", "spans/calls.parquet":
            assert mount.read(path) == ctffs.cat(trace, path, options="index=none")


KERNEL_SCRIPT = f"""
    {event_lines.switch(1, 0, 0, 0, 5)}
    2 0 syscall_entry_openat
    3 0 irq_handler_entry irq=9 name=acpi
    4 0 sched_waking tid=6 comm=t6
    5 0 irq_handler_exit irq=9
    6 0 syscall_exit_openat ret=-2
    7 0 syscall_entry_read
    8 0 syscall_exit_write ret=0
    {event_lines.switch(9, 0, 5, 1, 6)}
"""


@pytest.mark.parametrize("mode", [0o600, 0o444], ids=["writable", "read-only"])
def test_kernel_spans_in_an_index_of_release_1_1(ctffs, tmp_path, mode):
    """There, the interrupted thread is the waker, and the exit of `write` ends `read`."""
    trace = event_lines.write(tmp_path / "trace", event_lines.KERNEL, KERNEL_SCRIPT)
    option = f"index={restore_index('1.1-kernel', trace, tmp_path / 'own.db', mode)}"
    with ctffs.mount(trace, option) as mount:
        assert [row["error"] for row in mount.records("spans/syscalls.jsonl")] == ["ENOENT"]
        assert [row["waker_tid"] for row in mount.records("spans/wakeups.jsonl")] == [None]
        paths = ["spans/syscalls.csv", "spans/wakeups.parquet", "profile/timeline.pftrace"]
        for path in *paths, "profile/spans.csv", "profile/threads.csv":
            assert mount.read(path) == ctffs.cat(trace, path, options="index=none")


@pytest.mark.parametrize("mode", [0o600, 0o444], ids=["writable", "read-only"])
def test_index_of_release_1_0(ctffs, tmp_path, mode):
    trace = ticks().write(tmp_path / "trace")
    index = restore_index("1.0", trace, tmp_path / "own.db", mode)
    keys = "SELECT key FROM records"
    old, packets = set(query(index, keys)), query(index, "SELECT * FROM packets")

    done = ctffs.run("cat", "-o", f"index={index}", trace, "streams/cpu0.txt", "--offset", 1)
    assert done.stderr.endswith(b"what it lacks in memory\n") if mode == 0o444 else not done.stderr
    with ctffs.mount(trace, f"index={index}") as mount:
        for ext in expect.FORMATS:
            expect.check(mount.read(f"all/events.{ext}"), ext, trace.events())
    new = set(query(index, keys))
    assert old and new and (new == old if mode == 0o444 else new.isdisjoint(old))
    assert query(index, "SELECT * FROM packets") == packets


def test_counts_are_stored_apart_from_lengths(ctffs, large):
    def units_decoded(use):
        with ctffs.mount(large) as mount:
            use(mount)
            return mount.status()["units sized"]

    def count(mount):
        assert mount.read("info/problems.txt") == b""

    def measure(mount):
        assert (mount / ALL).stat().st_size

    units = units_decoded(count)
    assert units > 0
    assert [units_decoded(use) for use in (count, measure, measure)] == [0, units, 0]


@pytest.mark.parametrize("first", ["events", "info/summary.txt", "info/schema.json"])
def test_first_look_at_a_trace_leaves_nothing_to_decode_for_text(ctffs, large, first):
    with ctffs.mount(large, "index=none") as mount:
        assert mount.list(first) if first == "events" else mount.read(first)
        units = mount.status()["units sized"]
        assert (mount / ALL).stat().st_size
        assert mount.status()["units sized"] == units > 0


@pytest.mark.parametrize("under", ["", "time/10ms..1s/", "where/next_tid:gt:0/"])
def test_counting_first_changes_no_byte(ctffs, large, under):
    names = [under + name for name in ("info/problems.txt", "events/sched_switch.csv")]
    with ctffs.mount(large, "index=none") as mount:
        counted_first = [mount.read(name) for name in names]
    with ctffs.mount(large, "index=none") as mount:
        assert [mount.read(name) for name in reversed(names)][::-1] == counted_first
    assert counted_first[1].count(b"\n") > 1


def test_packets_table_and_csv(ctffs, tmp_path, ctf):
    trace = ticks(ctf, size=256, clock=Clock(1000, seconds=1500000000))
    trace.streams[1].packets[-1].values["events_discarded"] = 7
    trace.write(tmp_path / "trace")
    ns = trace.stream_classes[0].clock.ns
    want = [
        (p.stream.name, p.file, p.offset, 256, p.content_bits // 8)
        + (ns(p.values["timestamp_begin"]), ns(p.values["timestamp_end"]))
        + (p.values["packet_seq_num"], p.values["events_discarded"])
        for p in trace.packets()
    ]
    header, *lines = ctffs.cat(trace, "info/packets.csv").decode().splitlines()
    assert header == COLUMNS
    assert sorted(lines) == sorted(",".join(map(str, row)) for row in want)

    ctffs.run("index", "-o", f"index={tmp_path}/own.db", trace)
    quoted = ",".join(f'"{name}"' for name in COLUMNS.split(","))
    with closing(sqlite3.connect(tmp_path / "own.db")) as database:
        assert sorted(database.execute(f"SELECT {quoted} FROM packets")) == want


def test_interrupt_frees_a_reader_that_waits_for_the_index(ctffs, tmp_path):
    with (
        ctffs.mount(write_endless(tmp_path), "threads=1") as mount,
        waiting_readers(mount, [ALL] * 16) as readers,
    ):
        assert mount.read("README.txt") and mount.list("all")
        for reader in readers:
            assert reader.poll() is None
            reader.send_signal(signal.SIGINT)
            assert reader.wait(TIMEOUT) == -signal.SIGINT


def test_cat_prints_before_sizes_are_known(ctffs, tmp_path):
    """Measuring this one packet takes more processor time than the limit gives."""
    bare = {"packet_header": {}, "event_header": {}, "clock": None}
    trace = single(Struct(n=U8), [], packet_fields={"packet_size": 64}, **bare).write(tmp_path)
    size = 2 << 30
    (tmp_path / "s").write_bytes((8 * size).to_bytes(8, "little") + b"\1")
    os.truncate(tmp_path / "s", size)
    assert ctffs.cat(trace, ALL, "--length", 26, ulimit="-t 5") == b"e: { n = 1 }\ne: { n = 0 }\n"
