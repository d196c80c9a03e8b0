"""Many at once. These are the tests to run with a build for ThreadSanitizer."""

import itertools
import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support import expect
from support.faults import append, backdate, deliver, running, shows
from support.recording import Recording
from support.run import TIMEOUT, tool, wait_until
from support.samples import make_trace, ticks

pytestmark = pytest.mark.concurrent

ALL = "all/events.txt"
FILES = [
    ALL,
    "events/sched_switch.csv",
    "streams/channel0_1.jsonl",
    "where/ret:lt:0/all/events.tsv",
]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return make_trace(tmp_path_factory.mktemp("busy") / "trace", "--size", "4M", "--cpus", 2)


@pytest.fixture(scope="module")
def want(shared_ctffs, trace):
    return {name: shared_ctffs.cat(trace, name, options="index=none,threads=1") for name in FILES}


def together(jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()


def seeker(path, want, seed):
    def seek():
        chance = random.Random(seed)
        with path.open("rb", buffering=0) as file:
            for _ in range(6):
                offset, size = chance.randrange(len(want)), chance.choice([1, 5000, 300_000])
                right = os.pread(file.fileno(), size, offset) == want[offset : offset + size]
                assert right, (path, offset, size)

    return seek


@pytest.mark.parametrize("options", ["threads=4", "threads=4,cache=64K", "threads=1,index=none"])
def test_32_readers_seek_at_once(ctffs, trace, want, options):
    with ctffs.mount(trace, options) as mount:
        names = zip(range(32), itertools.cycle(FILES))
        together([seeker(mount / name, want[name], seed) for seed, name in names])


def test_every_file_at_once_on_a_new_mount(ctffs, example):
    def reader(name):
        def read():
            right = mount.read(name) == ctffs.cat(example, name)
            assert right, name

        return read

    names = [
        f"{top}/{name}" for top in ("info", "ctf2", "parquet") for name in ctffs.ls(example, top)
    ]
    names += [f"time/{start}ms..+5ms.csv" for start in range(8)]
    with ctffs.mount(example, "threads=4") as mount:
        together([*map(reader, names), mount.status, lambda: mount.list("events")])


@pytest.mark.parametrize("before", [None, b"no index" * 999], ids=["new", "damaged"])
def test_several_mounts_index_one_trace(ctffs, trace, want, before):
    if before:
        ctffs.run("index", trace)
        next((ctffs.cache / "ctffs").iterdir()).write_bytes(before)
    with ExitStack() as stack:
        mounts = [stack.enter_context(ctffs.mount(trace, "cache=64K")) for _ in range(3)]
        together([seeker(m / name, want[name], i) for i, m in enumerate(mounts) for name in FILES])
    with ctffs.mount(trace) as mount:
        seeker(mount / ALL, want[ALL], 0)()
        assert before or mount.status()["units sized"] == 0


def test_several_commands_create_one_index(ctffs, tmp_path):
    trace = ticks().write(tmp_path / "trace")
    for turn in range(10):
        command = ctffs.command("index", "-o", f"index={tmp_path}/{turn}.db", trace)
        with running([command] * 6, env=ctffs.env) as indexers:
            assert [indexer.wait(TIMEOUT) for indexer in indexers] == [0] * 6


def test_snapshot_of_a_file_that_is_being_appended_to(ctffs, trace, want, tmp_path):
    def write():
        while not done.wait(0.001):
            append(tmp_path / "copy/channel0_1", bytes(100))

    def read():
        try:
            together([seeker(mount / name, want[name], 0) for name in FILES])
        finally:
            done.set()

    tool("cp", "-r", trace, tmp_path / "copy")
    done = threading.Event()
    with ctffs.mount(tmp_path / "copy") as mount:
        together([write, read])


def test_readers_of_a_growing_file_see_only_its_bytes(ctffs, tmp_path):
    """The kernel has zeros past the end of a file, and lookups race with its growth."""
    trace = ticks(streams=1, packets=80, events=7).write(tmp_path)
    os.truncate(tmp_path / "cpu0", trace.packets()[1].offset)
    want, done = expect.txt(trace.events()), threading.Event()

    def write():
        try:
            for packet in trace.packets()[1:]:
                size = (mount / ALL).stat().st_size
                deliver(packet)
                wait_until(lambda size=size: (mount / ALL).stat().st_size > size, "growth")
            shows(mount / ALL, want)
        finally:
            done.set()

    def follow():
        with (mount / ALL).open("rb", buffering=0) as file:
            data = b""
            while not done.wait(0.0002):
                data += file.read(1 << 20)
            expect.same_lines(data + file.read(), want)

    def reopen():
        while not done.wait(0.001):
            assert want.startswith((mount / ALL).read_bytes())

    def summarize():
        """This file is replaced with every snapshot."""
        while not done.wait(0.001):
            data = (mount / "info/summary.json").read_bytes()
            assert expect.parse_json(data.decode())

    with ctffs.mount(trace, "follow,threads=3") as mount:
        together([write, follow, follow, reopen, reopen, summarize, summarize])


def long_recording():
    """Four chapters or more, with spans open across their edges."""
    return Recording("lttng", per_packet=8, ballast=14000)


def analyses(mount, end):
    """Every table and profile, whole and in windows, in an order that no history goes in."""
    windows = ["", *(f"time/@{end * n // 4}..@{end * (n + 1) // 4}/" for n in (0, 2, 3))]
    listed = ["spans", "spans/open", "profile", "threads/100/profile"]
    names = [f"{top}/{name}" for top in listed for name in mount.list(top)]
    names = [name for name in names if name.endswith((".csv", ".folded", ".pftrace", ".svg"))]
    names += ["spans/states.svg", "spans/calls.parquet", "processes/100/all/events.csv"]
    paths = [window + name for window in windows for name in names]
    return random.Random(1).sample(paths, len(paths) // 2)


@pytest.fixture(scope="module")
def analysed(shared_ctffs, tmp_path_factory):
    recording = long_recording().write(tmp_path_factory.mktemp("long"))
    with shared_ctffs.mount(recording, "index=none,threads=1") as mount:
        return recording, {name: mount.read(name) for name in analyses(mount, recording.end)}


def read_at_once(mount, want):
    with ThreadPoolExecutor(16) as pool:
        got = dict(zip(want, pool.map(mount.read, want)))
    assert [name for name in want if got[name] != want[name]] == []


# With no memory for checkpoints and no index, readers take histories back to the start.
COLD = ["threads=4", "threads=1", "threads=3,index=none,cache=1K"]


@pytest.mark.parametrize("options", COLD)
def test_every_analysis_at_once_on_a_new_mount(ctffs, analysed, options):
    recording, want = analysed
    with ctffs.mount(recording, options) as mount:
        read_at_once(mount, want)


@pytest.mark.parametrize("options", COLD)
def test_killed_readers_leave_the_others_their_turns(ctffs, analysed, options):
    def give_up():
        chance = random.Random(0)
        while not done.is_set():
            commands = [["cat", mount / name] for name in chance.sample([*want], 6)]
            with running(commands, stderr=subprocess.DEVNULL):
                done.wait(chance.random() / 30)

    def read():
        try:
            done.wait(0.3)
            read_at_once(mount, want)
        finally:
            done.set()

    (recording, want), done = analysed, threading.Event()
    with ctffs.mount(recording, options) as mount:
        together([give_up, read])


@pytest.mark.parametrize("options", COLD)
def test_analyses_of_several_snapshots_at_once(ctffs, tmp_path, options):
    """Whoever has a file open goes on in its snapshot, yet all share one history a table."""
    recording = long_recording().write(tmp_path)
    late = [p for tracer in recording.tracers for s in tracer.trace.streams for p in s.packets]
    late.sort(key=lambda packet: packet.events[0].time)
    late = late[len(late) // 2 :]
    for packet in reversed(late):
        os.truncate(packet.stream.trace.path / packet.file, packet.offset)

    def write():
        try:
            for at in range(0, len(late), 40):
                size = (mount / ALL).stat().st_size
                for packet in late[at : at + 40]:
                    deliver(packet)
                wait_until(lambda size=size: (mount / ALL).stat().st_size > size, "growth")
        finally:
            done.set()

    def reader(seed):
        def read():
            chance = random.Random(seed)
            while not done.is_set():
                (mount / chance.choice(names)).read_bytes()

        return read

    done = threading.Event()
    with ctffs.mount(recording, f"follow,{options}") as mount:
        names = analyses(mount, recording.end)[:16]
        together([write, *map(reader, range(6))])
        backdate(recording)
        with ctffs.mount(recording, "follow,index=none") as fresh:
            shows(mount / ALL, fresh.read(ALL))
            read_at_once(mount, {name: fresh.read(name) for name in names})
