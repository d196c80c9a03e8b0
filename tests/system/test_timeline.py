"""profile/timeline.pftrace, by what arrives in Perfetto's trace processor. Traces are synthetic.

Perfetto drops much without an error, so each test counts.
"""

import functools
import random
import re
from collections import Counter

import pytest

from support import samples
from support.faults import deliver, shows
from support.fields import S64, U8, U32, U64, Array, Float, Int, String, Struct
from support.machine import CALLBACKS
from support.recording import SETUPS, Recording
from support.trace import Clock, Trace

TIMELINE = "profile/timeline.pftrace"
SLICED = "syscalls", "interrupts", "calls", CALLBACKS
IDS_PER_HOST = 10_000_000
THREAD_SLICES = "slice s left join thread_track t on t.id = track_id left join thread using (utid)"
TRACK_SLICES = "slice s join track t on t.id = track_id"
FINISHED = "dur >= 0 and extract_arg(s.arg_set_id, 'debug.unfinished') is null"
SWITCHES = "sched_switch", "sched:sched_switch", "thread_switched_in", "thread_switched_out"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def record(setup, **options):
        return Recording(setup, **options).write(tmp_path_factory.mktemp(setup))

    return record


@pytest.fixture(scope="module")
def long(recorded):
    """Four chapters or more, with spans open across their edges."""
    return recorded("lttng", per_packet=8, ballast=14000)


@pytest.fixture
def show(ctffs, viewer):
    def load(trace, under=""):
        viewer.load(ctffs.cat(trace, under + TIMELINE))
        return viewer

    return load


def host_of(row):
    return int(row["stream"].startswith("host1/"))


def shown_tid(row):
    return row["tid"] + IDS_PER_HOST * host_of(row)


def true_slices(recording):
    """Interrupts are a CPU's, not a thread's."""
    return [
        (row["time_ns"], row["duration_ns"], row["name"], table)
        + (None if table == "interrupts" else shown_tid(row),)
        for table in SLICED
        for row in recording.rows(table)
    ]


def slices(viewer):
    source = f"{THREAD_SLICES} where category in {SLICED} and {FINISHED}"
    return viewer.select("ts, dur, s.name, category, tid", source)


def turns(viewer, columns="ts, dur, tid, cpu"):
    return viewer.select(columns, "sched join thread using (utid) where tid")


def instants(viewer):
    return viewer.select("ts, s.name, tid", f"{THREAD_SLICES} where category is null")


def arguments(viewer, where):
    source = f"slice join args using (arg_set_id) where key glob 'debug.*' and {where}"
    return dict(viewer.select("substr(key, 7), display_value", source))


@pytest.mark.parametrize("setup", SETUPS)
def test_all_that_happened_arrives(show, recorded, setup):
    recording = recorded(setup)
    viewer = show(recording)
    assert sorted(slices(viewer)) == sorted(true_slices(recording)) != []

    running = {
        (row["time_ns"], row["duration_ns"], shown_tid(row), (row["cpu"] or 0) + 10 * host_of(row))
        for row in recording.rows("running")
    }
    # Each CPU's first and last turn is no span.
    cpus = sum(len(machine.cpus) for machine in {tracer.machine for tracer in recording.tracers})
    assert running <= set(turns(viewer)) and len(turns(viewer)) <= len(running) + 2 * cpus

    # No two events have one time.
    edges = "slice where category is not null"
    told = {*viewer.select("ts", edges), *viewer.select("ts + dur", f"{edges} and dur > 0")}
    told |= {*viewer.select("ts", "raw where name = 'sched_waking'")}
    rest = [(t, name) for t, name, _ in recording.events() if name not in SWITCHES]
    others = {(time, name) for time, name in rest if (time,) not in told}
    assert others <= {found[:2] for found in instants(viewer)} <= set(rest)
    paired = {t for ts, dur, *_ in true_slices(recording) for t in (ts, ts + dur)}
    assert not paired & {found[0] for found in instants(viewer)}


def test_threads_have_their_names_processes_states_and_instants(show, recorded):
    recording = recorded("lttng")
    viewer, steps = show(recording), recording.tracers[0].machine.steps
    threads = {step.thread for step in steps if step.thread.tid}
    source = "thread t join process p using (upid) where tid and utid in (select utid from sched)"
    found = viewer.select("tid, pid, t.name, p.name", source)
    assert sorted(found) == sorted((t.tid, t.pid, t.comm, t.main.comm) for t in threads)
    assert len({thread.tid for thread in threads}) < len(threads)

    waits = "thread_state join thread using (utid) where state in ('R', 'R+')"
    runnable = {(ts + dur, tid): ts for ts, dur, tid in viewer.select("ts, dur, tid", waits)}
    wakers = dict(viewer.select("ts, tid", "thread_state join thread t on t.utid = waker_utid"))
    for span, row in recording.spans("wakeups"):
        # A thread that was just forked, or only preempted, is runnable before its wake.
        since = span.begin
        for step in steps[: steps.index(span.begin)]:
            if step.values.get("child", step.what == "switch" and step.thread) is span.thread:
                since = span.begin if step.values.get("state") else step
        assert runnable[span.end.time, span.thread.tid] == since.time
        # For an interrupt's wake, Perfetto names the thread that was interrupted.
        waker = span.begin.thread.tid if row["reason"] else 0
        assert since is not span.begin or wakers[since.time] == waker

    states = dict(turns(viewer, "ts, end_state"))
    assert {(row["state"], states[row["time_ns"]]) for row in recording.rows("running")} == {
        (0, "R"), (1, "S"), (2, "D"), (16, "X")
    }  # fmt: skip

    actors = {time: thread.tid or None for time, _, thread in recording.events()}
    assert all(tid == actors[time] for time, _, tid in instants(viewer))


def test_priorities_are_linuxs(show, example):
    """The viewer hatches a turn below 100 as real-time, and LTTng records 20 for 120."""
    assert set(turns(show(example), "priority")) == {(120,)}


def test_hosts_are_kept_apart(show, recorded):
    viewer = show(recorded("two-hosts"))
    names = viewer.select("pid, name", "process where name glob '*nginx' and pid % 1000 = 100")
    assert sorted(names) == [(100, "host0: nginx"), (IDS_PER_HOST + 100, "host1: nginx")]
    assert {(tid // IDS_PER_HOST, cpu // 10) for _, _, tid, cpu in turns(viewer)} == {
        (0, 0),
        (1, 1),
    }


def test_each_thread_of_an_rtos_names_its_turns(show, recorded):
    """The viewer labels and colours a turn by its process."""
    source = "sched join thread t using (utid) join process p using (upid) where tid"
    names = set(show(recorded("zephyr")).select("t.name, p.name", source))
    assert names == {(name, name) for name in ("main", "sensor", "logging", "sysworkq", "idle")}


def test_chapters_join_up(ctffs, viewer, long):
    with ctffs.mount(long) as mount:
        timeline = mount.read(TIMELINE)
        assert mount.status()["chapters replayed"] >= 3
    viewer.load(timeline)
    assert sorted(slices(viewer)) == sorted(true_slices(long))
    assert timeline == ctffs.cat(long, TIMELINE, options="threads=1,index=none")
    with ctffs.mount(long, "direct_io") as mount, (mount / TIMELINE).open("rb", 0) as file:
        for offset in random.Random(0).sample(range(len(timeline)), 8):
            file.seek(offset)
            assert file.read(5000) == timeline[offset : offset + 5000]
        assert mount.status()["chapters replayed"] == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_window_has_its_own_and_what_crosses_its_edges(show, long, seed):
    events = long.events()
    begin, end = sorted(random.Random(seed).sample([time + seed % 2 for time, *_ in events], 2))
    viewer = show(long, f"time/@{begin}..@{end}/")
    overlapping = {s for s in true_slices(long) if s[0] < end and s[0] + s[1] >= begin}
    found = set(slices(viewer))
    assert found == overlapping
    assert any(s[0] < begin for s in found) and any(s[0] + s[1] > end for s in found)
    assert all(begin <= time < end for time, *_ in instants(viewer))
    ballast = sum(name == "ballast" and begin <= time < end for time, name, _ in events)
    assert sum(name == "ballast" for _, name, _ in instants(viewer)) == ballast

    shown, true = Counter(), Counter()
    for _, duration, tid, _ in turns(viewer):
        shown[tid] += duration
    for thread, ns in long.tracers[0].machine.cpu_time(begin, end).items():
        true[thread.tid] += ns
    assert shown == true


def test_a_window_without_events_still_has_what_goes_on(show, recorded):
    recording = recorded("lttng")
    times = [time for time, *_ in recording.events()]
    time = next(a + 1 for a, b in zip(times[600:], times[601:]) if b - a > 5)
    viewer = show(recording, f"time/@{time}..@{time + 2}/")
    around = [s for s in true_slices(recording) if s[0] < time < s[0] + s[1]]
    assert sorted(slices(viewer)) == sorted(around) != []
    assert {turn[:2] for turn in turns(viewer)} == {(time, 2)}
    for outside in "@1..@2", f"@{times[-1] + 10}..":
        assert not show(recording, f"time/{outside}/").select("ts", "slice")


def test_fields_are_arguments(show, tmp_path):
    payload = Struct(
        small=S64,
        huge=U64,
        address=Int(32, base=16),
        kernel=Int(64, base=16),
        real=Float(64),
        words=String(),
        broken=String(),
        endless=String(),
        numbers=Array(U8, 3),
        inner=Struct(n=U8),
    )
    values = {"small": -5, "huge": 2**64 - 1, "address": 255, "real": 1.5, "words": 'é\n"'}
    values |= {"broken": b"a\xff", "endless": "x" * 5000, "numbers": [1, 2, 3], "inner": {"n": 7}}
    values |= {"kernel": 0xFFFFFFFF81000000}
    viewer = show(samples.single(payload, [values]).write(tmp_path))
    assert arguments(viewer, "name = 'e'") == {
        "small": "-5",
        "huge": str(2**64 - 1),
        "kernel": "0xFFFFFFFF81000000",
        "address": "0xff",
        "real": "1.5",
        "words": 'é\n"',
        "broken": "a\ufffd",
        "endless": "x" * 1024 + "...",
        "numbers": "[1,2,3]",
        "inner_n": "7",
    }


def test_a_slice_has_the_fields_of_both_its_events(show, recorded):
    recording = recorded("lttng")
    row = recording.rows("syscalls")[-1]
    found = arguments(show(recording), f"ts = {row['time_ns']}")
    assert found == {"fd": str(row["entry"]["fd"]), "end_ret": str(row["ret"])}


def bare_trace(directory, timed_names, **options):
    """One stream, and no threads."""
    trace = Trace(**options)
    classes = {name: trace.event_class(name) for name in dict.fromkeys(n for _, n in timed_names)}
    trace.stream("s").packet(classes[name](time) for time, name in timed_names)
    return trace.write(directory)


def test_spans_that_overlap_without_nesting_are_on_two_tracks(show, tmp_path):
    names = "a_start", "b_start", "a_end", "note", "b_end"
    viewer = show(bare_trace(tmp_path, list(enumerate(names, 10))))
    assert sorted(viewer.select("ts, dur, s.name, t.name, t.parent_id", TRACK_SLICES)) == [
        (10, 2, "a", "s", None),
        (11, 3, "b", "s b", None),
        (13, 0, "note", "s", None),
    ]


def test_deep_stacks_and_crowded_moments_lose_nothing(show, tmp_path):
    names = ["f_enter"] * 600 + ["f_exit"] * 600
    events = sorted([*enumerate(names), *[(599, "note")] * 300], key=lambda event: event[0])
    found = Counter(show(bare_trace(tmp_path, events)).select("ts, dur, name", "slice"))
    assert found == {(n, 1199 - 2 * n, "f"): 1 for n in range(600)} | {(599, 0, "note"): 300}


def test_events_without_a_clock_are_in_order(show, tmp_path):
    viewer = show(samples.ticks(clock=None).write(tmp_path))
    found = sorted(viewer.select("ts, t.name, extract_arg(arg_set_id, 'debug.n')", TRACK_SLICES))
    assert [n for *_, n in found] == [*range(0, 24, 2), *range(1, 24, 2)]
    assert {name for _, name, _ in found} == {f"cpu{n} (no clock: in order only)" for n in (0, 1)}


def test_negative_times_are_shifted_and_say_so(show, tmp_path):
    viewer = show(bare_trace(tmp_path, [(5, "a"), (3 * 10**9, "b")], clock=Clock(seconds=-2)))
    assert sorted(viewer.select("ts, name", "slice")) == [
        (5, "a"),
        (5, "timestamps are time_ns plus 2 s"),
        (3 * 10**9, "b"),
    ]


def test_ids_and_cpus_past_perfettos_range_are_there(show, tmp_path):
    trace = Trace(packet_context=Struct(cpu_id=U32))
    payload = Struct(thread_id=U32, name=String())
    come, go = (trace.event_class(f"thread_switched_{way}", payload) for way in ("in", "out"))
    for cpu in range(1026):
        thread = {"thread_id": 2**31 + cpu, "name": f"t{cpu}"}
        trace.stream(f"s{cpu}").packet([come(10, thread), go(20, thread)], cpu_id=cpu)
    viewer = show(trace.write(tmp_path))
    named = {(10, 10, f"t{cpu} (tid {2**31 + cpu})") for cpu in range(1024)}
    assert set(turns(viewer, "ts, dur, name")) == named
    assert len(viewer.select("ts", "slice where category = 'running' and dur = 10")) == 2


def test_losses_are_marked(ctffs, show, tmp_path):
    recording = Recording("lttng")
    first, second, _ = recording.tracers[0].trace.streams
    del first.packets[3]
    for packet in second.packets[5:]:
        packet.values["events_discarded"] = 7
    viewer = show(recording.write(tmp_path))
    marks = viewer.select(
        "s.name, t.name, ts, ts + dur", f"{TRACK_SLICES} where s.name glob 'lost *'"
    )
    packet, events = sorted(ctffs.rows(recording, "info/lost.csv"), key=lambda row: row["stream"])
    assert sorted(marks) == [
        (name, row["stream"], int(row["begin_ns"]), int(row["end_ns"]))
        for name, row in (("lost 1 packet", packet), ("lost 7 events", events))
    ]
    groups = f"{TRACK_SLICES} join track g on g.id = t.parent_id where category = 'missing'"
    assert set(viewer.select("g.name", groups)) == {("Missing events",)}
    flagged = "slice where category = 'syscalls' and extract_arg(arg_set_id, 'debug.doubtful')"
    calls = ctffs.records(recording, "spans/syscalls.jsonl")
    doubtful = sorted((row["time_ns"], row["duration_ns"]) for row in calls if row["doubtful"])
    assert sorted(viewer.select("ts, dur", flagged)) == doubtful != []
    assert turns(viewer, "name").count(("(unknown)",)) == 1


def test_following_replaces_it(ctffs, tmp_path):
    trace = samples.ticks(streams=1).write(tmp_path)
    with ctffs.mount(trace, "follow") as mount:
        before = mount.read(TIMELINE)
        tick = trace.stream_classes[0].event_classes[0]
        deliver(trace.streams[0].packet([tick(9000, n=99)]))
        after = ctffs.cat(trace, TIMELINE)
        assert after != before
        shows(mount / TIMELINE, after)


def test_a_trace_that_is_too_large_names_a_window_that_fits(ctffs, tmp_path, example):
    for name in "README.txt", "info/summary.txt":
        assert b"too large" not in ctffs.cat(example, name)
    bare = {"packet_header": {}, "packet_fields": {}, "event_header": {"timestamp": 8}}
    samples.single(Struct(n=U32), [{"n": 0}], clock=Clock(10**6), **bare).write(tmp_path)
    # Nine million events, the first four million of them a microsecond apart and the rest 64.
    dense, sparse = (b"".join(bytes([t, 0, 0, 0, 0]) for t in range(0, 256, d)) for d in (1, 64))
    (tmp_path / "s").write_bytes(dense * (4_000_000 // 256) + sparse * (5_000_000 // 4))

    def count(under):
        summary = ctffs.cat(tmp_path, f"{under}info/summary.txt").decode()
        assert "too large" not in summary
        return int(summary.split()[0].replace(",", ""))

    for under, name, least in [
        ("", "README.txt", 10**6),
        ("", "info/summary.txt", 4 * 10**6),
        ("time/1s../", "info/summary.txt", 3 * 10**6),
    ]:
        text = ctffs.cat(tmp_path, under + name).decode()
        (window,) = re.findall(r"too large for Perfetto.*?(time/\S+/)profile/", text, re.DOTALL)
        assert least <= count(under + window) <= 6 * 10**6
        assert "timeline.pftrace" in ctffs.ls(tmp_path, f"{under}{window}profile")
