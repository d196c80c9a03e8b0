"""spans/open/ and profile/, against what a simulated machine knows."""

import csv
import io
import random
from collections import Counter

import pytest

from support.fields import Struct
from support.machine import REQUESTS
from support.recording import Recording
from support.run import records, rows, tool
from support.trace import Trace
from test_spans import cells, check_percentiles, check_span_profile, check_threads, ending, windows

# Those that only the ending event tells.
LATE = ["ret", "exit", "error", "state", "self_ns"]


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return Recording("lttng").write(tmp_path_factory.mktemp("short"))


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """A dozen chapters, and spans that are open through many of them."""
    recording = Recording("lttng", per_packet=8, ballast=40000)
    return recording.write(tmp_path_factory.mktemp("long"))


def never_ending(recording, table):
    """The times of the steps that begin a span of `table`, of which no end is recorded."""
    whats = {"syscalls": ["enter"], "calls": ["call"], "running": ["switch"], REQUESTS: ["issue"]}
    whats |= {"interrupts": ["hard", "soft"], "wakeups": ["wake", "wake_new"]}
    steps = recording.tracers[0].machine.steps
    begun = {step.time for step in steps if step.what in whats.get(table, ["callback"])}
    return begun - {row["time_ns"] for row in recording.rows(table)}


def test_open_and_ending_rows_are_all_that_overlap_a_window(ctffs, long):
    with ctffs.mount(long) as mount:
        for table in long.tables:
            whole, halves, crossings = long.rows(table), never_ending(long, table), 0
            for since, until, window in reversed(windows(long, 7)):
                ended = mount.records(f"{window}/spans/{table}.jsonl")
                still = mount.records(f"{window}/spans/open/{table}.jsonl")
                begins = [row["time_ns"] for row in still]
                assert begins == sorted(set(begins)) and not any(r["doubtful"] for r in still)
                found = {
                    (r["time_ns"], r["tid"]) for r in ended + still if r["time_ns"] not in halves
                }
                overlap = [r for r in whole if r["time_ns"] < until and ending(r) >= since]
                assert found == {(row["time_ns"], row["tid"]) for row in overlap}, (table, window)
                for row in still:
                    assert ending(row) == min(until, long.end - 1), (table, window)
                    assert {row.get(name) for name in LATE} == {None}
                crossings += len(still)
            assert crossings, table
        assert mount.status()["chapters scanned"] >= 10


def test_what_is_open_at_the_end(ctffs, short):
    living = short.tracers[0].machine.living
    for table, want in {
        "syscalls": [(t.syscall.time, t.tid) for t in living if t.syscall],
        "calls": [(frame.time, t.tid) for t in living for frame in t.frames],
    }.items():
        found = ctffs.records(short, f"spans/open/{table}.jsonl")
        assert [(row["time_ns"], row["tid"]) for row in found] == sorted(want) != []
        tid, name = found[0]["tid"], found[0]["name"]
        narrowed = f"threads/{tid}/where/name:eq:{name}/spans/open/{table}.jsonl"
        want = [row for row in found if (row["tid"], row["name"]) == (tid, name)]
        assert ctffs.records(short, narrowed) == want


@pytest.mark.parametrize("table", ["profile/threads", "profile/spans", "spans/open/calls"])
def test_every_format_has_the_same_rows(ctffs, short, table):
    with ctffs.mount(short) as mount:
        want = cells(mount.records(f"{table}.jsonl"))
        assert cells(rows(mount.read(f"{table}.csv"))) == want != []
        text = io.StringIO(mount.read(f"{table}.tsv").decode())
        assert cells(csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE)) == want
        sql = f"SELECT to_json(t) FROM '{mount.path}/{table}.parquet' t"
        assert cells(records(tool("duckdb", "-noheader", "-list", "-c", sql))) == want


@pytest.mark.parametrize("under, column", [("threads/101", "tid"), ("processes/100", "pid")])
def test_the_profile_of_a_thread_or_a_process(ctffs, long, under, column):
    number = int(under.split("/")[1])
    with ctffs.mount(long) as mount:
        for since, until, window in [(0, long.end, "."), *windows(long, 2)]:
            top = f"{window}/{under}/profile"
            want = [row for row in long.thread_rows(since, until) if row[column] == number]
            check_threads(mount.read(f"{top}/threads.csv"), want)
            data = mount.read(f"{top}/spans.csv")
            check_span_profile(data, long, since, until, lambda t: getattr(t, column) == number)


def test_the_stacks_of_threads_add_up(ctffs, short):
    def stacks(under):
        lines = ctffs.cat(short, f"{under}profile/stacks.folded").decode().splitlines()
        return Counter({line.split()[0]: int(line.split()[1]) for line in lines})

    tids = sorted({str(thread.tid) for *_, thread in short.events() if thread.tid})
    some, others = (stacks(f"threads/{','.join(tids[n::2])}/") for n in (0, 1))
    assert some and others and some + others == stacks("")


@pytest.mark.parametrize("count", [1, 2, 10, 101, 5000])
def test_percentiles_are_by_nearest_rank(ctffs, tmp_path, count):
    rng, trace, now, events = random.Random(count), Trace(), 0, []
    begin, end = (trace.event_class(name, Struct()) for name in ("a_begin", "a_end"))
    durations = [int(2 ** rng.uniform(-1, 40)) for _ in range(count)]
    for duration in durations:
        events += [begin(now), end(now := now + duration)]
    trace.stream("s").fill(events, 500)
    trace.write(tmp_path)
    data = ctffs.cat(trace, "profile/spans.csv")
    (row,) = rows(data)
    check_percentiles(row, durations)
    assert min(durations) <= int(row["p50_ns"]) <= int(row["p99_ns"]) <= max(durations)
    assert ctffs.cat(trace, "profile/spans.csv", options="threads=1,index=none") == data


def test_a_timeline_window_has_true_ends_many_chapters_later(ctffs, viewer, long):
    row = max(long.rows("calls"), key=lambda row: row["duration_ns"])
    assert row["duration_ns"] > long.end / 2
    window = f"time/@{row['time_ns'] + 1}..+5ns"
    viewer.load(ctffs.cat(long, f"{window}/profile/timeline.pftrace"))
    assert (row["time_ns"], row["duration_ns"]) in viewer.select("ts, dur", "slice")
