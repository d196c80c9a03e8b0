"""ctf/ and ctf2/ of a damaged trace tell of its gaps, so the same spans are doubtful in a copy."""

import os
import random
import subprocess

import pytest

from support import expect
from support.damage import byte_of, overwrite
from support.fields import U16, String, Struct
from support.recording import Recording
from support.run import babeltrace, records, tool
from support.trace import SIZES, TIMES, Clock, Trace
from test_cuts import NO_PACKETS, VIEWS, cut, essentials, losses, window
from test_span_doubt import cut_file, identity, spoil_event, spoil_magic
from test_storage import context, store

STEP = 1000
LAYOUTS = {
    "both counters": {},
    "sequence": {"packet_fields": TIMES | SIZES | {"packet_seq_num": 8}},
    "discards": {"packet_fields": TIMES | SIZES | {"events_discarded": 32}},
    "no counter": {"packet_fields": TIMES | SIZES},
    "no times": {"packet_fields": SIZES | {"events_discarded": 8}},
}
UNTOLD = "no counter", "no times"


def pairs(per_packet=10, **options):
    """In each of two streams, 30 spans follow one another. Those of `a` are to be damaged."""
    trace = Trace(event_header={"id": 8, "timestamp": 32}, **options)
    classes = [trace.event_class(name, Struct(n=U16), id=16 + len(name)) for name in ("up", "down")]
    for number, name in enumerate("ab"):
        times = [STEP * (n + 1) + 300 * number for n in range(60)]
        events = [classes[n % 2](time, n=100 * number + n // 2) for n, time in enumerate(times)]
        trace.stream(name).fill(events, per_packet)
    return trace


def spans(ctffs, trace, begin=0, end=1 << 62):
    rows = ctffs.records(trace, "spans/by/n/up..down.jsonl")
    inside = (row for row in rows if begin <= row["time_ns"] < end - row["duration_ns"])
    return {row["time_ns"]: row["doubtful"] for row in inside}


def bad_event(number):
    return lambda packets: packets[number // 10].events[number % 10].header.update(id=99)


def bad_magic(*numbers):
    return lambda packets: [packets[number].values.update(magic=0) for number in numbers]


def bad_stamps(packets):
    for event in packets[2].events[2], packets[2].events[6]:
        event.header["timestamp"] = 1 << 30


def truncated(packets):
    return lambda path: os.truncate(path, byte_of(packets[3].events[4]))


FAULTS = {
    "event": bad_event(24),
    "first event": bad_event(30),
    "last packet": bad_event(55),
    "packet": bad_magic(3),
    "two places": bad_magic(1, 3),
    "first packet": bad_magic(0),
    "timestamps": bad_stamps,
    "truncated": truncated,
}


def damaged(directory, fault, trace):
    afterwards = FAULTS[fault](trace.streams[0].packets)
    trace.write(directory)
    if callable(afterwards):
        afterwards(directory / "a")
    return trace


def check_copy(ctffs, trace, begin, end, view, is_told=True):
    under = window(begin, end)
    copy = cut(ctffs, trace, under, view)
    assert essentials(ctffs, copy) == essentials(ctffs, trace, under)
    want, got = spans(ctffs, trace, begin, end), spans(ctffs, copy)
    assert got == (want if is_told or not any(want.values()) else dict.fromkeys(want, True))
    ctffs.run("check", copy, status=3 if (copy / "a.incomplete").exists() else 0)
    return copy


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fault", FAULTS)
def test_same_spans_are_doubtful(ctffs, tmp_path, layout, fault):
    trace = damaged(tmp_path, fault, pairs(**LAYOUTS[layout]))
    assert set(spans(ctffs, trace, 2500, 59_500).values()) == {True, False}
    # Without counters, ctf2/ adds one. The second window is inside most of the gaps.
    for begin, end in (2500, 59_500), (36_100, 39_500):
        for view in VIEWS:
            check_copy(ctffs, trace, begin, end, view, view == "ctf2" or layout not in UNTOLD)


@pytest.mark.parametrize("layout", ["both counters", "discards"])
@pytest.mark.parametrize("fault", FAULTS)
def test_babeltrace_tells_of_the_loss(ctffs, tmp_path, layout, fault):
    trace = damaged(tmp_path, fault, pairs(**LAYOUTS[layout]))
    copy = cut(ctffs, trace, "time/start../", "ctf")
    assert len(expect.lines(babeltrace(copy))) == len(ctffs.records(trace))
    said = subprocess.run(["babeltrace2", copy], capture_output=True, check=True).stderr
    kind = "event" if layout == "discards" else "packet"
    count = 2 if fault in ("two places", "timestamps") else 1
    assert said.count(f"discarded 1 {kind} between".encode()) == count
    assert losses(ctffs, copy) == [("a", f"{kind}s", "1")] * count


@pytest.mark.parametrize("layout", LAYOUTS)
def test_window_away_from_the_damage_keeps_its_bytes(ctffs, tmp_path, layout):
    healthy = pairs(**LAYOUTS[layout]).write(tmp_path / "healthy")
    trace = damaged(tmp_path / "damaged", "event", pairs(**LAYOUTS[layout]))
    for under in window(2500, 20_500), window(31_500, 50_000):
        for view in VIEWS:
            tool("diff", "-r", *(cut(ctffs, source, under, view) for source in (healthy, trace)))


@pytest.mark.parametrize("layout", ["both counters", "discards"])
@pytest.mark.parametrize("fault", ["event", "two places", "timestamps"])
def test_rotated_files_and_the_tracers_own_losses(ctffs, tmp_path, layout, fault):
    trace = pairs(**LAYOUTS[layout])
    for n, packet in enumerate(trace.streams[0].packets):
        packet.file = f"a_{n // 3}"
        packet.values["events_discarded"] = 7 * (n >= 2)
    check_copy(ctffs, damaged(tmp_path, fault, trace), 2500, 59_500, "ctf")


def test_slow_clock(ctffs, tmp_path):
    trace = damaged(tmp_path, "event", pairs(clock=Clock(32768, 5, 7)))
    times = [event.time_ns for event in trace.events()]
    for first in 5, 50:
        check_copy(ctffs, trace, times[first] + 1, times[100] - 1, "ctf")


def test_stream_without_packets(ctffs, tmp_path):
    trace = pairs(60, **NO_PACKETS).write(tmp_path)
    overwrite(tmp_path / "a", byte_of(trace.streams[0].packets[0].events[25]), b"\xfe" * 7)
    assert set(spans(ctffs, trace, 2500, 50_000).values()) == {True, False}
    check_copy(ctffs, trace, 2500, 50_000, "ctf2")
    copy = check_copy(ctffs, trace, 2500, 50_000, "ctf", is_told=False)
    assert len(expect.lines(babeltrace(copy))) == len(ctffs.records(copy))
    assert b"a.incomplete" in ctffs.run("cat", trace, f"{window(2500, 50_000)}ctf/a").stderr
    ctffs.run("cat", trace, f"{window(2500, 50_000)}ctf/b.incomplete", status=1)
    assert "events of a are missing" in ctffs.problems(copy / "a")
    # A copy of the copy says so too.
    for under, view in ("", "ctf"), (window(3000, 9000), "ctf2"):
        assert set(spans(ctffs, cut(ctffs, copy, under, view)).values()) == {True}
    (copy / "a.incomplete").unlink()
    assert set(spans(ctffs, copy).values()) == {False}


def check_whole(ctffs, trace, view="ctf2"):
    copy = cut(ctffs, trace, "", view)
    assert essentials(ctffs, copy) == essentials(ctffs, trace)
    assert spans(ctffs, copy) == spans(ctffs, trace)
    assert set(spans(ctffs, copy).values()) == {True, False}


@pytest.mark.parametrize("layout", ["both counters", "discards", "no counter"])
@pytest.mark.parametrize("victim", [0, 3, 5])
def test_packet_that_cannot_be_unpacked(ctffs, tmp_path, layout, victim):
    trace = pairs(packet_context=context(), **LAYOUTS[layout])
    for packet in trace.packets():
        packet.store = store("gzip")
    trace.packets()[victim].store = store("gzip", "crc32", checksum=1)
    check_whole(ctffs, trace.write(tmp_path))
    check_copy(ctffs, trace, 2500, 59_500, "ctf", layout not in UNTOLD)


@pytest.mark.parametrize("fault", ["event", "packet", "truncated"])
def test_whole_trace_that_carries_its_clock(ctffs, tmp_path, fault):
    check_whole(ctffs, damaged(tmp_path, fault, pairs(packet_fields=SIZES)))


@pytest.mark.parametrize("view", VIEWS)
def test_whole_trace_whose_streams_share_a_file(ctffs, tmp_path, view):
    trace = pairs(**LAYOUTS["discards"])
    for packet in trace.packets():
        packet.file = "a"
    check_whole(ctffs, damaged(tmp_path, "packet", trace), view)


def test_whole_trace_keeps_a_stream_without_a_clock(ctffs, tmp_path):
    trace = pairs(packet_fields=SIZES)
    untimed = trace.stream_class(clock=None)
    cls = untimed.event_class("note", Struct(text=String()))
    untimed.stream("c").fill([cls(text=str(n)) for n in range(9)], 4)
    want = essentials(ctffs, trace.write(tmp_path))
    assert len(want) == 129 and essentials(ctffs, cut(ctffs, trace, "", "ctf2")) == want


def test_following_keeps_the_damage(ctffs, tmp_path):
    trace = damaged(tmp_path, "packet", pairs(**LAYOUTS["no counter"]))
    with ctffs.mount(trace, "follow") as mount:
        assert mount.read("ctf2/a") == (tmp_path / "a").read_bytes()


def test_file_that_is_gone(ctffs, tmp_path):
    trace = pairs().write(tmp_path)
    (tmp_path / "index").mkdir()
    (tmp_path / "index/c.idx").write_bytes(bytes(100))
    for under, view in ("", "ctf2"), (window(2500, 9000), "ctf"):
        copy = cut(ctffs, trace, under, view)
        assert "events of c are missing" in ctffs.problems(copy)
        assert set(spans(ctffs, copy).values()) == set(spans(ctffs, trace).values()) == {True}


@pytest.mark.parametrize("layout", ["both counters", "discards"])
@pytest.mark.parametrize("kept", [slice(4, None), slice(2)], ids=["first", "last"])
def test_window_where_a_stream_lacks_its_first_or_last_packets(ctffs, tmp_path, layout, kept):
    trace = pairs(env={"tracer_name": "lttng-ust", "tracer_major": 3}, **LAYOUTS[layout])
    trace.streams[0].packets[:] = trace.streams[0].packets[kept]
    copy = check_copy(ctffs, trace.write(tmp_path), 25_000, 35_000, "ctf")
    assert set(spans(ctffs, copy).values()) == {True}
    assert ctffs.ls(trace, f"{window(70_000, 80_000)}ctf") == ["metadata"]


@pytest.mark.parametrize("setup", ["lttng", "old-lttng"])
@pytest.mark.parametrize("fault", [spoil_magic, spoil_event, cut_file])
def test_simulated_machine(ctffs, tmp_path, setup, fault):
    rng = random.Random(f"{setup} {fault.__name__}")
    recording = Recording(setup, rng.random(), per_packet=12, steps=700)
    afterwards = [fault(rng, rng.choice(tracer.trace.streams)) for tracer in recording.tracers]
    recording.write(tmp_path)
    for action in filter(None, afterwards):
        action()
    paths = [f"spans/{table}.jsonl" for table in recording.tables]

    def doubtful(trace):
        return {identity(row) for row in records(ctffs.cat(trace, *paths)) if row["doubtful"]}

    assert doubtful(ctffs.copy_ctf2(recording, "time/start../")) == doubtful(recording) != set()
