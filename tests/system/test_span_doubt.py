"""A row that is not doubtful is what the complete trace would have given. Traces are synthetic."""

import os
import random
from collections import defaultdict

import pytest

from support import containers
from support.damage import byte_of, overwrite
from support.recording import Recording
from support.run import records

SEEDS = int(os.environ.get("CTFFS_SEEDS", 3))

# What an event that was lost at any time may have told. It is then absent, and never wrong.
MAY_LACK = ["pid", "comm", "depth", "waker_tid", "reason"]


def remove_packet(rng, stream):
    del stream.packets[rng.randrange(1, len(stream.packets) - 1)]


def remove_first(rng, stream):
    del stream.packets[: rng.randint(1, 2)]


def remove_last(rng, stream):
    del stream.packets[-rng.randint(1, 2) :]


def remove_several(rng, stream):
    for other in stream.trace.streams:
        at = rng.randrange(1, len(other.packets) - 2)
        del other.packets[at : at + rng.randint(1, 2)]


def remove_stream(rng, stream):
    """The numbers of the others show it, and in a kernel trace, the wakes for its CPU."""
    streams = stream.trace.streams
    is_kernel = stream.trace.env["domain"] == "kernel"
    streams.remove(stream if is_kernel or stream is not streams[-1] else streams[0])


def discard_events(rng, stream):
    for at in rng.sample(range(len(stream.packets)), 2):
        events = stream.packets[at].events
        count = rng.randint(1, len(events))
        start = rng.randint(0, len(events) - count)
        del events[start : start + count]
        for packet in stream.packets[at:]:
            packet.values["events_discarded"] += count


def spoil_magic(rng, stream):
    rng.choice(stream.packets[1:]).values["magic"] = 0


def spoil_event(rng, stream):
    event = rng.choice(rng.choice(stream.packets).events)
    return lambda: overwrite(stream.trace.path / stream.name, byte_of(event), b"\xff" * 4)


def cut_file(rng, stream):
    event = rng.choice(rng.choice(stream.packets[-2:]).events)
    return lambda: os.truncate(stream.trace.path / stream.name, byte_of(event) + 5)


# Without sequence numbers, nothing tells of a whole packet that is gone from between two others.
UNNUMBERED = [remove_first, remove_last, remove_stream]
UNNUMBERED += [discard_events, spoil_magic, spoil_event, cut_file]
FAULTS = [remove_packet, remove_several, *UNNUMBERED]
CASES = [(setup, fault) for setup in ("lttng", "contexts") for fault in FAULTS]
CASES += [("old-lttng", fault) for fault in UNNUMBERED]
CASES += [("perf", discard_events), ("perf", spoil_event), ("zephyr", remove_packet)]
CASES += [
    (setup, fault)
    for setup in ("pid_ns", "no-pid_ns", "old-dump", "only-switches")
    for fault in (remove_several, remove_first, remove_stream, discard_events)
]


def twins(recording):
    """The tids that two threads have had under one name. If the first one's death and the second
    one's fork are both lost, nothing tells them apart."""
    lives = defaultdict(set)
    for step in recording.tracers[0].machine.steps:
        for thread in filter(None, (step.thread, step.values.get("child"))):
            lives[thread.tid, step.comm].add(thread)
    return {tid for (tid, _), threads in lives.items() if len(threads) > 1}


def identity(row):
    """The columns tell the tables apart."""
    return row["time_ns"], row["duration_ns"], *row


def judge(ctffs, recording):
    """Checks the rows that are not doubtful, and gives their share of the true ones."""
    paths = [f"spans/{table}.jsonl" for table in recording.tables]
    truth = {identity(row): row for table in recording.tables for row in recording.rows(table)}
    sure = [row for row in records(ctffs.cat(recording, *paths)) if not row["doubtful"]]
    reused = twins(recording)
    vtids = {
        identity(row): span.thread.vtid
        for tracer in recording.tracers
        if "pid_ns" in getattr(tracer, "contexts", [])
        for table in tracer.tables
        for span, row in recording.spans(table)
    }
    for row in sure:
        assert identity(row) in truth, row
        true = truth[identity(row)]
        may_lack = MAY_LACK + ["name"] * (true["name"] == true["comm"])
        may_lack += ["tid"] * ("kind" in true)  # an interrupt is paired by its CPU
        free = ["rel_ns"] + ["pid"] * (true["tid"] in reused)
        # If its fork is lost, a thread in a container has only the id that it has there.
        if row["tid"] == vtids.get(identity(row)):
            free += ["tid", "pid"]
        wrong = [
            (name, value, true[name])
            for name, value in row.items()
            if value != true[name] and name not in free and not (value is None and name in may_lack)
        ]
        assert not wrong, (wrong, row)
    return len(sure) / len(truth)


@pytest.mark.parametrize("setup, fault", CASES)
def test_sure_rows_are_true(ctffs, tmp_path, setup, fault):
    shares = []
    for seed in range(SEEDS):
        rng = random.Random(f"{setup} {fault.__name__} {seed}")
        record = containers.ContainerRecording if setup in containers.SETUPS else Recording
        recording = record(setup, rng.random(), per_packet=12, steps=700)
        tracer = recording.tracers[seed % len(recording.tracers)]
        afterwards = fault(rng, rng.choice(tracer.trace.streams))
        recording.write(tmp_path / str(seed))
        if afterwards:
            afterwards()
        shares.append(judge(ctffs, recording))
    assert min(shares) < 1
    assert sum(shares) / SEEDS > (0.1 if fault is remove_stream else 0.5)


def test_losses_do_make_false_rows(ctffs, tmp_path):
    """Or the property above would hold with no doubt at all."""
    recording = Recording("lttng", steps=4000)
    for tracer in recording.tracers:
        remove_stream(None, tracer.trace.streams[0])
    recording.write(tmp_path)
    for table in "wakeups", "syscalls", "calls":
        true = set(map(identity, recording.rows(table)))
        found = ctffs.records(recording, f"spans/{table}.jsonl")
        assert {row["doubtful"] for row in found if identity(row) not in true} == {True}, table
