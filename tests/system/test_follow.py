"""-o follow: files grow by appending, and are replaced when they cannot."""

import mmap
import os
import random
import re
import shutil
import uuid
from pathlib import Path

import pytest

from support import expect, tracers
from support.faults import append, backdate, count, deliver, running, shows
from support.fields import U32, Struct
from support.run import is_sanitized, records, tool, wait_until
from support.samples import ticks
from support.trace import Trace

ALL = "all/events.txt"


class Tracer:
    """Writes a synthetic trace a packet at a time. An event's number is its time."""

    def __init__(self, directory, ctf=1, **options):
        self.trace = Trace(ctf, **options)
        self.tick = self.trace.event_class("tick", Struct(n=U32))
        self.path, self.streams = self.trace.write(directory).path, {}

    def packet(self, name, *times, cls=None, **more):
        if name not in self.streams:
            self.streams[name] = self.trace.stream(name)
        return self.streams[name].packet([(cls or self.tick)(t, n=t) for t in times], **more)

    def emit(self, name, *times, **more):
        deliver(self.packet(name, *times, **more))

    def text(self):
        return expect.txt(self.trace.events())


@pytest.fixture
def tracer(tmp_path):
    tracer = Tracer(tmp_path / "trace")
    tracer.emit("a", 10, 20)
    return tracer


def inode(path):
    return path.stat().st_ino


def taken_in(mount, tracer):
    """Waits for a snapshot with all that has been done so far, by way of a stray file."""
    name = f"stray-{uuid.uuid4().hex}"
    (tracer.path / name).write_text("this is no stream\n" * 20)
    wait_until(lambda: name in (mount / "info/problems.txt").read_text(), "a new snapshot")
    problems = (mount / "info/problems.txt").read_text().splitlines()
    return [line for line in problems if not line.startswith("stray-")]


def test_new_packets_are_appended(ctffs, tmp_path, ctf):
    tracer = Tracer(tmp_path, ctf)
    tracer.emit("a", 10, 20)
    names = [ALL, "events/tick.txt", "streams/a.txt", "time/0s...txt", "where/n:gt:0/" + ALL]
    with ctffs.mount(tmp_path, "follow") as mount, (mount / ALL).open("rb", buffering=0) as file:
        inodes, followed = [inode(mount / name) for name in names], file.read()
        for start in range(100, 1000, 200):
            tracer.emit("a", *range(start, start + 150))
            for name in names:
                shows(mount / name, tracer.text())
            followed += file.read()
            assert followed == tracer.text()
        assert [inode(mount / name) for name in names] == inodes
        for extension in expect.FORMATS:
            expect.check(mount.read(f"all/events.{extension}"), extension, tracer.trace.events())
        assert mount.read("ctf2/a") == (tmp_path / "a").read_bytes()


def test_size_that_fstat_gives_can_be_mapped(ctffs, tracer):
    with ctffs.mount(tracer.path, "follow") as mount, (mount / ALL).open("rb") as file:
        file.read()
        tracer.emit("a", *range(100, 400))
        want = tracer.text()
        wait_until(lambda: os.fstat(file.fileno()).st_size == len(want), "the file to grow")
        # Unlike read(), sendfile() does not ask for the size again.
        with open(tracer.path.with_name("copy"), "wb") as copy:
            assert os.sendfile(copy.fileno(), file.fileno(), 0, 1 << 20) == len(want)
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
            assert mapped[:] == want


def test_directory_that_starts_empty(ctffs, tmp_path):
    with ctffs.mount(tmp_path, "follow") as mount:
        assert mount.read(ALL) == b"" and mount.list("streams") == []
        for name in mount.list("info"):
            if (mount / "info" / name).is_file():
                mount.read(f"info/{name}")
        before = inode(mount / ALL)
        tracer = Tracer(tmp_path / "ust/uid/0")
        tracer.emit("a", 10, 20)
        shows(mount / ALL, tracer.text())
        assert inode(mount / ALL) == before


def test_new_stream(ctffs, tracer):
    with ctffs.mount(tracer.path, "follow") as mount:
        before = inode(mount / ALL)
        assert not (mount / "streams/b.txt").exists()
        tracer.emit("b", 30, 40)
        shows(mount / ALL, tracer.text())
        assert "b.txt" in mount.list("streams") and inode(mount / ALL) == before


@pytest.mark.parametrize("packetized", [None, 100], ids=["text", "packets"])
def test_new_class_in_metadata_that_comes_in_pieces(ctffs, tmp_path, ctf, packetized):
    tracer = Tracer(tmp_path, ctf, metadata_packet=packetized)
    tracer.emit("a", 10, 20)
    old_text = tracer.trace.metadata_text()
    tock = tracer.trace.event_class("tock", Struct(n=U32))
    more = tracer.trace.metadata_text().removeprefix(old_text)
    if packetized:
        tracer.trace.metadata_text = lambda text=more: text
        more = tracer.trace.metadata()
    with ctffs.mount(tmp_path, "follow") as mount:
        before = inode(mount / ALL)
        for start in range(0, len(more), step := len(more) // 4):
            append(tmp_path / "metadata", more[start : start + step])
            assert taken_in(mount, tracer) == []
            assert mount.read(ALL) == tracer.text()
        tracer.emit("a", 30, 40, cls=tock)
        shows(mount / ALL, tracer.text())
        assert len(mount.records("events/tock.jsonl")) == 2 and "tock.csv" in mount.list("events")
        assert inode(mount / ALL) == before


def test_events_that_come_before_their_class(ctffs, tracer):
    tock = tracer.trace.event_class("tock", Struct(n=U32))
    declaration = tracer.trace.metadata().removeprefix((tracer.path / "metadata").read_bytes())
    with ctffs.mount(tracer.path, "follow") as mount:
        tracer.emit("a", 30, 40, cls=tock)
        assert taken_in(mount, tracer)
        append(tracer.path / "metadata", declaration)
        shows(mount / ALL, tracer.text())
        assert taken_in(mount, tracer) == []


def test_half_written_packet_is_no_damage(ctffs, tracer):
    with ctffs.mount(tracer.path, "follow") as mount:
        before, text = inode(mount / ALL), tracer.text()
        for name, time in ("a", 30), ("b", 50):
            data = tracer.packet(name, time, time + 10, size=256).encode()
            for start, end in (0, 2), (2, 50), (50, 100), (100, 255):
                append(tracer.path / name, data[start:end])
                assert taken_in(mount, tracer) == []
                assert mount.read(ALL) == text
            append(tracer.path / name, data[255:])
            shows(mount / ALL, text := tracer.text())
        assert inode(mount / ALL) == before


@pytest.mark.parametrize("clock", [{}, {"clock": None}], ids=["clock", "no-clock"])
def test_stream_without_packets(ctffs, tmp_path, clock):
    tracer = Tracer(tmp_path, packet_header={}, packet_fields={}, **clock)
    packet = tracer.packet("s", *range(1000, 1020))
    data, events = packet.encode(), packet.events
    with ctffs.mount(tmp_path, "follow") as mount:
        before, written = inode(mount / ALL), 0
        for whole in 3, 9, 19:
            append(tmp_path / "s", data[written : (written := events[whole].start // 8 + 3)])
            shows(mount / ALL, expect.txt(events[:whole]))
            assert mount.read("info/problems.txt") == b""
        assert inode(mount / ALL) == before


def test_new_trace(ctffs, tmp_path):
    first = Tracer(tmp_path / "one")
    first.emit("a", 10, 20)
    with ctffs.mount(tmp_path, "follow") as mount:
        before = inode(mount / ALL), inode(mount / "all/events.csv")
        second = Tracer(tmp_path / "deep/two", uuid=uuid.UUID(int=2))
        second.emit("a", 30, 40)
        shows(mount / ALL, first.text() + second.text())
        assert mount.list("streams") == ["deep", "one"]
        # Streams now have their trace in their name, and txt has no such column.
        assert inode(mount / ALL) == before[0] and inode(mount / "all/events.csv") != before[1]


def test_rotated_files_and_chunks(ctffs, tmp_path):
    def chunk(number):
        return tmp_path / f"20240101T00000{number}+0000-{number}"

    tracer = Tracer(chunk(0))
    tracer.emit("chan_0", 10, 20, file="chan_0_0")
    (tmp_path / "archives").mkdir()
    with ctffs.mount(tmp_path, "follow") as mount:
        names = [ALL, "all/events.csv", "streams/chan_0.txt"]
        before = [inode(mount / name) for name in names]
        for number in range(1, 4):
            tracer.emit("chan_0", 100 * number, file="chan_0_1")
            chunk(number - 1).rename(tmp_path / "archives" / chunk(number - 1).name)
            tracer.trace.path = chunk(number)
            chunk(number).mkdir()
            (chunk(number) / "metadata").write_bytes(tracer.trace.metadata())
            tracer.emit("chan_0", 100 * number + 1, file="chan_0_0")
            shows(mount / ALL, tracer.text())
            assert [inode(mount / name) for name in names] == before
        expect.check(mount.read("all/events.csv"), "csv", tracer.trace.events())


def test_busy_stream_holds_merged_files_back(ctffs, tracer):
    def goes_on():
        tracer.emit("a", next(times))
        return (mount / "streams/b.txt").exists() and (mount / "streams/b.txt").read_bytes()

    times = iter(range(30, 10**6))
    with ctffs.mount(tracer.path, "follow") as mount:
        tracer.emit("a", next(times))
        tracer.emit("b", 10**6, 10**6 + 1)
        wait_until(goes_on, "the new stream")
        before = inode(mount / ALL)
        assert b"1000000" not in (mount / ALL).read_bytes()
        tracer.emit("a", next(times))
        shows(mount / ALL, tracer.text())
        assert inode(mount / ALL) == before


def test_busy_stray_file_holds_nothing_back(ctffs, tracer):
    def caught_up():
        append(tracer.path / "console.log", b"the tracer is well\n" * 20)
        return (mount / ALL).read_bytes() == tracer.text()

    with ctffs.mount(tracer.path, "follow") as mount:
        caught_up()
        tracer.emit("a", 30, 40)
        wait_until(caught_up, "all events")


def test_late_events_replace_the_file(ctffs, tracer):
    tracer.emit("b", *range(1000, 3000))
    with ctffs.mount(tracer.path, "follow") as mount:
        shows(mount / ALL, old := tracer.text())
        merged, own = inode(mount / ALL), inode(mount / "streams/a.txt")
        with (mount / ALL).open("rb") as file:
            tracer.emit("a", 2000)
            shows(mount / ALL, tracer.text())
            assert inode(mount / ALL) != merged and inode(mount / "streams/a.txt") == own
            assert os.fstat(file.fileno()).st_ino == merged and file.read() == old


def test_trace_deleted_and_recorded_again(ctffs, tracer):
    with ctffs.mount(tracer.path, "follow") as mount:
        before = inode(mount / ALL)
        for path in tracer.path.iterdir():
            path.unlink()
        shows(mount / ALL, b"")
        assert not (mount / "streams/a.txt").exists()
        again = ticks().write(tracer.path)
        shows(mount / ALL, expect.txt(again.events()))
        assert inode(mount / ALL) != before


def test_polling_finds_what_inotify_misses(ctffs, tracer, tmp_path):
    """A write is reported in the file's own directory, which here is not the trace's."""
    shutil.move(tracer.path / "a", tmp_path / "a")
    (tracer.path / "a").symlink_to(tmp_path / "a")
    with ctffs.mount(tracer.path, "follow") as mount:
        for time in 30, 40, 50:
            append(tmp_path / "a", tracer.packet("a", time).encode())
            shows(mount / ALL, tracer.text())


def test_only_new_packets_are_sized(ctffs, large, tmp_path):
    copy = shutil.copytree(large, tmp_path / "copy")
    data = (copy / "channel0_0").read_bytes()
    os.truncate(copy / "channel0_0", len(data) - 1)
    backdate(copy)
    with ctffs.mount(copy, "follow,index=none") as mount:
        before = (mount / "streams/channel0_0.txt").stat().st_size
        (mount / "streams/channel0_1.txt").stat()
        sized = mount.status()["units sized"]
        append(copy / "channel0_0", data[-1:])
        wait_until(lambda: (mount / "streams/channel0_0.txt").stat().st_size > before, "growth")
        (mount / "streams/channel0_1.txt").stat()
        assert sized >= 4 and mount.status()["units sized"] <= sized + 2


def archived(session, number):
    return session / f"archives/20240101T000000+0000-20240101T000001+0000-{number:03}"


def test_update_costs_what_was_added_however_many_chunks(ctffs, tmp_path):
    """So many that the sweep would take seconds to come by the last."""
    tracer = Tracer(archived(tmp_path, 0))
    for number in range(300):
        tracer.trace.path = archived(tmp_path, number)
        tracer.trace.path.mkdir(exist_ok=True)
        (tracer.trace.path / "metadata").write_bytes(tracer.trace.metadata())
        tracer.emit("a", 10 * number + 1)
        tracer.emit("b", 10 * number + 2)
    backdate(tmp_path)
    with ctffs.mount(tmp_path, "follow") as mount:
        mount.read("streams/a.txt")
        wait_until(lambda: mount.status()["directories read"] > 300, "the first search")
        before = mount.status()
        tracer.emit("a", 5000)
        wait_until(lambda: b"n = 5000" in (mount / "streams/a.txt").read_bytes(), "the new packet")
        for name in "directories read", "files examined", "packets ordered":
            assert mount.status()[name] - before[name] < 10
        shows(mount / ALL, tracer.text())
        assert mount.read("info/packets.csv") == ctffs.cat(tmp_path, "info/packets.csv")


def test_directory_that_takes_the_place_of_another(ctffs, tmp_path):
    old, new = Tracer(tmp_path / "top/a/b/c"), Tracer(tmp_path / "other/b/c")
    old.emit("s", 10)
    new.emit("s", 20, 30)
    with ctffs.mount(tmp_path / "top", "follow") as mount:
        wait_until(lambda: mount.status()["directories read"] >= 4, "the first search")
        (tmp_path / "top/a").rename(tmp_path / "gone")
        (tmp_path / "other").rename(tmp_path / "top/a")
        shows(mount / ALL, new.text())


OLD_LTTNG = {"tracer_name": "lttng-ust", "tracer_major": 2, "tracer_minor": 8}
OLD_BARECTF = {"tracer_name": "barectf", "tracer_major": 2, "tracer_minor": 1}


@pytest.mark.parametrize("seed, env", list(enumerate([None, None, OLD_LTTNG, OLD_BARECTF])))
def test_grown_stream_is_what_a_new_mount_finds(ctffs, tmp_path, seed, env):
    """With empty packets, wrong times, new files and, in the end, packets out of order."""
    rng, tracer, file = random.Random(seed), Tracer(tmp_path, env=env), 0
    tracer.emit("a_0", 10, 20, file="a_0_0")
    names = [f"streams/a_0/{name}" for name in ("info/packets.csv", "time/0s..1500ns.txt", ALL)]
    with ctffs.mount(tmp_path, "follow") as mount:
        for turn in range(1, 13):
            for begin in range(300 * turn, 300 * turn + 100 * rng.randint(1, 3), 100):
                begin -= 1000 * (turn > 10)
                times = [begin + rng.choice([-250, 5, 5, 5, 9]), begin + rng.choice([10, 10, 500])]
                file += rng.random() < 0.3
                ends = {"timestamp_begin": begin, "timestamp_end": begin + rng.choice([50, 50, -1])}
                tracer.emit("a_0", *times[: rng.randrange(3)], file=f"a_0_{file}", **ends)
            for name in names:
                shows(mount / name, ctffs.cat(tmp_path, name))


def test_snapshots_leave_nothing_behind(ctffs, tracer):
    def usage_after(rounds):
        for _ in range(rounds):
            tracer.emit("a", next(times))
            shows(mount / "streams/a.txt", expect.txt(own()))
            for name in ALL, "info/summary.txt", "where/n:gt:1/events/tick.csv":
                (mount / name).read_bytes()
        status = Path(f"/proc/{mount.pid}/status").read_text()
        return count(mount, "fd"), int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    def own():
        return [event for packet in tracer.streams["a"].packets for event in packet.events]

    times = iter(range(1000, 10**6))
    for number in range(20):
        tracer.emit(f"idle{number}", 100 + number)
    # Each snapshot has a catalog of these, so that one that is kept shows.
    for number in range(500):
        tracer.trace.event_class(f"class{number}", Struct(n=U32))
    (tracer.path / "metadata").write_bytes(tracer.trace.metadata())
    # Else each thread's heap grows to its own high-water mark.
    ctffs.env["MALLOC_ARENA_MAX"] = "1"
    with ctffs.mount(tracer.path, "follow") as mount, (mount / ALL).open("rb"):
        descriptors, kilobytes = usage_after(30)
        later_descriptors, later_kilobytes = usage_after(100)
        assert later_descriptors <= descriptors + 2 * 21
        assert is_sanitized() or later_kilobytes < kilobytes + 3000


@pytest.fixture(scope="module")
def lttng(tmp_path_factory):
    with tracers.lttng(tmp_path_factory.mktemp("lttng")) as client:
        yield client


@pytest.mark.parametrize("rotates", [False, True], ids=["one-chunk", "rotating"])
def test_tail_of_a_running_lttng_session(ctffs, lttng, tmp_path, rotates):
    """On one CPU: a stream that had been quiet could rightly have the file replaced."""
    trace = lttng.session(f"live-{rotates}", "--switch-timer=50ms", "--subbuf-size=8k")
    trace.mkdir(exist_ok=True)
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0)), lttng.home / "probe"]
    names, output = [ALL, "all/events.jsonl"], [tmp_path / "txt", tmp_path / "jsonl"]
    script = 'exec tail -n +1 -s 0.02 -F "$0" >"$1" 2>"$1.errors"'

    def have(lines):
        return all(path.exists() and path.read_bytes().count(b"\n") >= lines for path in output)

    with ctffs.mount(trace, "follow") as mount:
        with running(["sh", "-c", script, mount / n, o] for n, o in zip(names, output)):
            for turn in range(6):
                lttng.run(*pinned, 300 * turn, 300)
                if turn in (0, 3):
                    wait_until(lambda turn=turn: have(301 * turn + 300), "events while running")
                if rotates:
                    lttng("rotate")
            lttng("destroy")
            wait_until(lambda: have(301 * 6), "the last events")
        assert mount.read("info/problems.txt") == b""
    with ctffs.mount(trace) as mount:
        for name, path in zip(names, output):
            assert Path(f"{path}.errors").read_text() == ""
            expect.same_lines(path.read_bytes(), mount.read(name))
    numbers = [record["payload"].get("n") for record in records(output[1].read_bytes())]
    assert [n for n in numbers if n is not None] == [*range(1800)]
    assert len(tool("find", trace, "-name", "metadata").split()) >= (6 if rotates else 1)
