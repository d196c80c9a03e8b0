"""spans/states and the profiles made of it. All traces are synthetic."""

import functools
import os
import random
from collections import Counter, defaultdict
from xml.etree import ElementTree

import pytest

from support.fields import U32, Struct
from support.recording import struct_of
from support.run import records
from support.scheduler import Schedule
from support.script import Script, pick
from support.trace import Trace
from test_follow_rows import catch_up, deliver_quietly, hold_back
from test_span_doubt import FAULTS, discard_events, remove_packet, remove_stream, spoil_event

SEEDS = int(os.environ.get("CTFFS_SEEDS", 2))
SETUPS = [setup for setup in Schedule.setups if setup != "two-hosts"]
COLUMNS = ["time_ns", "duration_ns", "name", "tid", "doubtful"]
COLUMNS += ["cpu", "reason", "waker_tid", "syscall"]
USES = "busy", "interrupt", "idle", "unknown"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def record(setup):
        if setup == "long":
            return Schedule("lttng", per_packet=8, ballast=16000).write(
                tmp_path_factory.mktemp("l")
            )
        return Schedule(setup).write(tmp_path_factory.mktemp(setup))

    return record


def states(found):
    picked = [{name: row[name] for name in COLUMNS} for row in found]
    return sorted(picked, key=lambda row: (row["tid"], row["time_ns"], row["duration_ns"]))


def windows(schedule, count=4):
    """The whole, and then adjacent ones that cover it."""
    first, last = schedule.origin, schedule.machine.now
    times = sorted(
        random.Random(count).sample([s.time for s in schedule.machine.steps[9:-9]], count)
    )
    edges = [first, *(time + n % 2 for n, time in enumerate(times)), last]
    return [(first, last, "")] + [(a, b, f"time/@{a}..@{b}/") for a, b in zip(edges, edges[1:])]


def check_tiling(found):
    reached = {}
    for row in found:
        assert reached.get(row["tid"], row["time_ns"]) == row["time_ns"], row
        reached[row["tid"]] = row["time_ns"] + row["duration_ns"]


def folded(data):
    return {line.rpartition(" ")[0]: int(line.split()[-1]) for line in data.decode().splitlines()}


def true_waits(schedule, since, until, has=lambda thread: True):
    totals = Counter()
    for state, ns in schedule.waits(since, until):
        if state.name == "blocked" and has(state.thread):
            calls = map(hex, state.calls if len(schedule.tracers) > 1 else [])
            reason = schedule.state_row(state, until)["reason"] or "unknown"
            totals[";".join(filter(None, [state.thread.comm, *calls, state.syscall, reason]))] += ns
    return totals


def true_uses(schedule, since, until, has=lambda thread: True):
    totals = Counter()
    for (cpu, use, thread), ns in schedule.machine.cpu_uses(since, until).items():
        if schedule.setup == "perf-sched" and use == "interrupt":
            use = "busy" if thread.tid else "idle"
        totals[cpu, use] += ns * has(thread)
    return +totals


def found_uses(found, uses=USES):
    return +Counter({(row["cpu"] or 0, use): row[f"{use}_ns"] for row in found for use in uses})


def test_the_simulation_has_the_hard_cases(recorded):
    for setup in "lttng", "waking":
        machine = recorded(setup).machine
        reasons = {state.reason for state in machine.states if state.end}
        assert reasons >= {"thread", "timer", "disk", "network", "interrupt", "woken", "preempted"}
        assert machine.ends and (machine.races or setup == "lttng")


@pytest.mark.parametrize("setup", [*SETUPS, "long"])
def test_every_row(ctffs, recorded, setup):
    schedule = recorded(setup)
    found = ctffs.records(schedule, "spans/states.jsonl")
    assert states(found) == states(schedule.state_rows())
    turns = ctffs.records(schedule, "spans/running.jsonl")
    assert [(row["time_ns"], row["duration_ns"], row["tid"]) for row in turns] == [
        (row["time_ns"], row["duration_ns"], row["tid"])
        for row in found
        if row["name"] == "running"
    ]


@pytest.mark.parametrize("setup", [*SETUPS, "long"])
def test_profiles_in_windows(ctffs, recorded, setup):
    schedule = recorded(setup)
    machine = schedule.machine
    with ctffs.mount(schedule) as mount:
        for since, until, window in windows(schedule):
            cpus = mount.records(f"{window}profile/cpus.jsonl")
            assert found_uses(cpus) == true_uses(schedule, since, until)
            assert all(sum(row[f"{use}_ns"] for use in USES) == until - since for row in cpus)

            waits = folded(mount.read(f"{window}profile/waits.folded"))
            sure = {stack: ns for stack, ns in waits.items() if "[doubtful]" not in stack}
            assert sure == true_waits(schedule, since, until)
            assert sure == waits or any(map(schedule.is_untold, machine.states))

            want = Counter()
            for state, ns in schedule.waits(since, until):
                want[state.thread.tid, state.name] += ns
            for (_, use, thread), ns in machine.cpu_uses(since, until).items():
                if use == "interrupt" and thread.tid and setup != "perf-sched":
                    want[thread.tid, use] += ns
            threads = mount.records(f"{window}profile/threads.jsonl")
            names = "runnable", "blocked", "interrupt"
            assert want == +Counter(
                {(r["tid"], n): r[f"{n}_ns"] or 0 for r in threads for n in names}
            )
            assert {row["interrupt_ns"] is None for row in threads} == {setup == "perf-sched"}
        assert setup != "long" or mount.status()["chapters replayed"] > 8


def test_open_states_and_windows_across_chapters(ctffs, recorded):
    schedule = recorded("long")
    with ctffs.mount(schedule) as mount:
        for since, until, window in reversed(windows(schedule)[1:-1]):
            ended = [s for s in schedule.machine.states if since <= (s.end or 0) < until]
            found = mount.records(f"{window}spans/states.jsonl")
            assert states(found) == states(map(schedule.state_row, ended))
            going = [s for s in schedule.machine.states if s.begin < until <= (s.end or until)]
            found = mount.records(f"{window}spans/open/states.jsonl")
            assert states(found) == states(schedule.state_row(state, until) for state in going)


def test_births_and_deaths(ctffs, recorded):
    schedule = recorded("lttng")
    machine = schedule.machine
    found = ctffs.records(schedule, "profile/threads.jsonl")
    want = {
        thread.tid: (machine.parents[thread].pid, time, machine.ends.get(thread))
        for thread, time in machine.starts.items()
    }
    for row in found:
        got = row["ppid"], row["start_ns"], row["end_ns"]
        assert got == want.pop(row["tid"], (None, None, None))
    assert not want


@pytest.mark.parametrize("place", ["threads/12,14", "processes/12,14"])
def test_profiles_of_some_threads(ctffs, recorded, place):
    schedule = recorded("long")

    def has(thread):
        return thread.tid in (12, 14)

    with ctffs.mount(schedule) as mount:
        for since, until, window in windows(schedule, 2):
            waits = folded(mount.read(f"{window}{place}/profile/waits.folded"))
            assert waits == true_waits(schedule, since, until, has)
            cpus = mount.records(f"{window}{place}/profile/cpus.jsonl")
            assert found_uses(cpus, USES[:2]) == true_uses(schedule, since, until, has)
            assert {(row["idle_ns"], row["unknown_ns"]) for row in cpus} == {(None, None)}


def test_each_host_has_its_own(ctffs, recorded):
    schedule = recorded("two-hosts")
    with ctffs.mount(schedule) as mount:
        for n, tracer in enumerate(schedule.tracers):
            schedule.machine = tracer.machine
            since, until = schedule.origin, schedule.end
            found = mount.records(f"hosts/host{n}/spans/states.jsonl")
            assert states(found) == states(schedule.state_rows())
            cpus = mount.records(f"hosts/host{n}/profile/cpus.jsonl")
            assert {row["trace"] for row in cpus} == {tracer.name}
            assert found_uses(cpus, USES[:3]) == true_uses(schedule, since, until)
            waits = folded(mount.read(f"hosts/host{n}/profile/waits.folded"))
            assert sum(waits.values()) == sum(true_waits(schedule, since, until).values())


def check_after_loss(ctffs, schedule):
    """Returns the share of the true rows that are found and sure."""
    since, until = schedule.origin, schedule.end
    found = ctffs.records(schedule, "spans/states.jsonl")
    truth = {(row["tid"], row["time_ns"]): row for row in schedule.state_rows()}
    sure = [row for row in states(found) if not row["doubtful"]]
    for row in sure:
        true = truth[row["tid"], row["time_ns"]]
        absent = [name for name in ("reason", "waker_tid", "syscall") if row[name] is None]
        assert row == true | dict.fromkeys(absent)
    check_tiling(found)

    # What is sure of a sum is a part of the truth.
    cpus = ctffs.records(schedule, "profile/cpus.jsonl")
    assert not found_uses(cpus, USES[:3]) - true_uses(schedule, since, until)
    blocked = Counter()
    for row in ctffs.records(schedule, "profile/threads.jsonl"):
        blocked[row["tid"]] += row["blocked_ns"] or 0
    for state, ns in schedule.waits(since, until):
        blocked[state.thread.tid] -= ns * (state.name == "blocked")
    assert not +blocked
    return len(sure) / len(truth)


LOSSES = [(setup, fault) for setup in ("lttng", "waking") for fault in FAULTS]
LOSSES += [
    (setup, fault) for setup in ("old-lttng", "perf") for fault in (discard_events, spoil_event)
]
LOSSES += [("zephyr", remove_packet)]


@pytest.mark.parametrize("setup, fault", LOSSES)
def test_sure_rows_are_true(ctffs, tmp_path, setup, fault):
    shares = []
    for seed in range(SEEDS):
        rng = random.Random(f"{setup} {fault.__name__} {seed}")
        schedule = Schedule(setup, rng.random(), per_packet=12, steps=600)
        afterwards = fault(rng, rng.choice(schedule.tracers[0].trace.streams))
        schedule.write(tmp_path / str(seed))
        if afterwards:
            afterwards()
        shares.append(check_after_loss(ctffs, schedule))
    assert min(shares) < 1
    assert sum(shares) / SEEDS > (0.1 if fault is remove_stream else 0.4)


def test_losses_across_chapters(ctffs, tmp_path):
    schedule = Schedule("lttng", 1, per_packet=8, ballast=16000)
    for n, stream in enumerate(schedule.tracers[0].trace.streams):
        (remove_packet if n else discard_events)(random.Random(n), stream)
    assert 0.5 < check_after_loss(ctffs, schedule.write(tmp_path)) < 1
    paths = [f"{window}profile/cpus.jsonl" for *_, window in windows(schedule)]
    whole, *parts = (found_uses(records(ctffs.cat(schedule, path))) for path in paths)
    assert whole == sum(parts, Counter())
    assert all(whole[cpu, "unknown"] for cpu in range(3))


def test_following_gives_what_a_new_mount_finds(ctffs, tmp_path):
    schedule = Schedule("lttng", per_packet=8, ballast=16000)
    packets = hold_back(schedule)
    del packets[len(packets) * 2 // 3]
    names = ["spans/states.csv", "profile/threads.csv", "profile/cpus.csv", "profile/waits.folded"]
    with ctffs.mount(schedule.write(tmp_path), "follow") as mount:
        for part in packets[: len(packets) * 3 // 5], packets[len(packets) * 3 // 5 :]:
            deliver_quietly(part)
            catch_up(ctffs, mount, schedule, names)


def test_lost_calls_make_a_stack_doubtful(ctffs, tmp_path):
    schedule = Schedule("lttng", per_packet=6, steps=2000)
    del schedule.tracers[1].trace.streams[0].packets[2:-2]
    waits = folded(ctffs.cat(schedule.write(tmp_path), "profile/waits.folded"))
    assert any("[doubtful];0x" in stack for stack in waits)
    assert sum(waits.values()) == sum(true_waits(schedule, 0, schedule.end).values())


# Single rules, each on a few events


def write(directory, *events, declared=()):
    """An event is (time, CPU, class name, payload)."""
    trace = Trace(env={"domain": "kernel"}, packet_context=Struct(cpu_id=U32))
    payloads = {name: payload for *_, name, payload in (*events, *declared)}
    classes = {name: trace.event_class(name, struct_of(p)) for name, p in payloads.items()}
    by_cpu = defaultdict(list)
    for time, cpu, name, payload in events:
        by_cpu[cpu].append(classes[name](time, payload))
    for cpu, made in sorted(by_cpu.items()):
        trace.stream(f"c_{cpu}").packet(made, cpu_id=cpu, timestamp_begin=0, timestamp_end=99)
    return trace.write(directory)


def switch(time, cpu, old, new, state=1, comm="t"):
    ids = {"prev_tid": old, "prev_state": state, "next_comm": comm, "next_tid": new}
    return time, cpu, "sched_switch", ids


def wake(time, cpu, tid, name="sched_waking", comm="t", target=0):
    return time, cpu, name, {"comm": comm, "tid": tid, "target_cpu": target}


def rows_of(ctffs, trace, tid=1):
    found = ctffs.records(trace, f"threads/{tid}/spans/states.jsonl")
    names = "name", "time_ns", "duration_ns", "reason", "waker_tid", "doubtful"
    return [tuple(row[name] for name in names) for row in found]


@pytest.mark.parametrize("declared", [[], [wake(0, 0, 0)]])
def test_without_wakes_a_block_runs_to_the_next_turn(ctffs, tmp_path, declared):
    turns = switch(10, 0, 1, 2), switch(20, 0, 2, 1, state=0), switch(25, 0, 1, 2)
    trace = write(tmp_path, *turns, declared=declared)
    assert rows_of(ctffs, trace)[0] == ("blocked", 10, 10, None, None, True)
    assert rows_of(ctffs, trace, 2)[1] == ("runnable", 20, 5, "preempted", None, False)
    for row in ctffs.records(trace, "profile/threads.jsonl"):
        assert (row["runnable_ns"], row["blocked_ns"], row["interrupt_ns"]) == (None, None, None)


def test_zephyr_without_wakes(ctffs, tmp_path):
    turns = [(10, "out", 1), (11, "in", 2), (20, "out", 2), (21, "in", 1)]
    events = [(time, 0, f"thread_switched_{side}", {"thread_id": n}) for time, side, n in turns]
    trace = write(tmp_path, *events, declared=[(0, 0, "thread_ready", {"thread_id": 0})])
    assert rows_of(ctffs, trace) == [("blocked", 10, 11, None, None, True)]


def test_a_new_thread_is_runnable_from_its_fork_for_want_of_a_wake(ctffs, tmp_path):
    fork = 12, 0, "sched_process_fork", {"parent_tid": 2, "child_tid": 1}
    events = switch(10, 0, 0, 2), fork, switch(20, 0, 2, 1)
    trace = write(tmp_path, *events, declared=[wake(0, 0, 0, "sched_wakeup_new")])
    assert rows_of(ctffs, trace) == [("runnable", 12, 8, "woken", None, False)]


def test_a_thread_that_moves_at_one_moment(ctffs, tmp_path):
    events = switch(10, 1, 0, 1), switch(20, 0, 0, 1), switch(20, 1, 1, 0, 0), switch(30, 0, 1, 0)
    assert rows_of(ctffs, write(tmp_path, *events)) == [
        ("running", 10, 10, None, None, False),
        ("running", 20, 10, None, None, False),
    ]


def filler(time, cpu):
    """Five of these fill a chapter."""
    return time, cpu, "filler", {"text": "x" * 2**20}


@pytest.mark.parametrize("leaves, doubtful", [(20, False), (21, True)])
def test_a_chapter_may_end_within_that_moment(ctffs, tmp_path, leaves, doubtful):
    events = [switch(10, 1, 0, 1), switch(20, 0, 0, 1), *[filler(20, 0)] * 10]
    events += switch(leaves, 1, 1, 0, 0), switch(30, 0, 1, 0)
    with ctffs.mount(write(tmp_path / "trace", *events)) as mount:
        found = mount.records("spans/states.jsonl")
        assert mount.status()["chapters replayed"] >= 3
    assert [(row["duration_ns"], row["doubtful"]) for row in found] == [(10, doubtful), (10, False)]


def test_a_chapter_does_not_divide_an_unknown_row_of_a_path(ctffs, tmp_path):
    """Nothing is known of the waker until it leaves its CPU."""
    events = [switch(10, 0, 1, 0), *(filler(time, 0) for time in range(11, 21))]
    events += wake(30, 1, 1), switch(31, 0, 0, 1), switch(40, 1, 2, 0), switch(50, 0, 1, 0)
    found = ctffs.records(write(tmp_path, *events), "threads/1/profile/critical-path.jsonl")
    assert [(row["name"], row["tid"], row["duration_ns"]) for row in found] == [
        ("unknown", 2, 20),
        ("runnable", 1, 1),
        ("running", 1, 19),
    ]


@pytest.mark.parametrize("last, times", [(1, {1: 50, 3: 10}), (2, {1: 10, 2: 40, 3: 10})])
def test_cpu_time_leaves_out_a_discard_and_no_more(ctffs, tmp_path, last, times):
    """Other threads may have had turns in it, even if the switches around it agree."""
    kernel = Script("kernel", "")
    kernel(10, "sched_switch", prev_tid=0, next_tid=1)
    kernel(20, "tick")
    kernel.lose(50)
    kernel(90, "sched_switch", prev_tid=last, next_tid=3)
    kernel(100, "sched_switch", prev_tid=3, next_tid=0)
    trace = kernel.write(tmp_path)
    assert dict(pick(ctffs, trace, "profile/threads", "tid cpu_ns")) == times
    assert (1, 30 * (last == 1)) in pick(ctffs, trace, "profile/threads", "tid doubtful_cpu_ns")
    assert pick(ctffs, trace, "profile/cpus", "busy_ns unknown_ns") == [(60, 30)]
    for tid, ns in times.items():
        assert pick(ctffs, trace, f"threads/{tid}/profile/cpus", "busy_ns") == [(ns,)]
    for window, ns in ("@15..@30", 5), ("@30..@40", 0), ("@40..@60", 10):
        found = pick(ctffs, trace, f"time/{window}/profile/threads", "cpu_ns")
        assert sum(own for (own,) in found) == ns
        assert pick(ctffs, trace, f"time/{window}/profile/cpus", "busy_ns") == [(ns,)]


def test_switches_that_disagree(ctffs, tmp_path):
    trace = write(tmp_path, switch(10, 0, 0, 1), switch(20, 0, 2, 0), switch(30, 0, 0, 1))
    assert [(*row[:3], row[-1]) for row in rows_of(ctffs, trace)] == [
        ("running", 10, 10, True),
        ("blocked", 20, 10, True),
    ]
    (cpu,) = ctffs.records(trace, "profile/cpus.jsonl")
    assert [cpu[f"{use}_ns"] for use in USES] == [0, 0, 10, 10]


IPI = 14, 0, "x86_irq_vectors_reschedule_entry", {"vector": 253}


@pytest.mark.parametrize(
    "events, reason, waker",
    [
        ([switch(12, 0, 0, 2), wake(15, 0, 1, "sched_wakeup")], "thread", 2),
        ([wake(15, 0, 1)], None, None),
        ([switch(12, 0, 0, 2, comm="irq/9-acpi"), wake(15, 0, 1)], "interrupt", None),
        ([switch(12, 0, 0, 2), IPI, wake(15, 0, 1, "sched_wakeup")], None, None),
        ([switch(12, 0, 0, 2), wake(13, 0, 3), wake(15, 0, 1, "sched_wakeup")], None, None),
    ],
    ids=["thread", "idle", "threaded-handler", "handed-over", "second-half-alone"],
)
def test_who_woke_it(ctffs, tmp_path, events, reason, waker):
    trace = write(tmp_path, switch(10, 0, 1, 0), *events)
    assert rows_of(ctffs, trace) == [("blocked", 10, 5, reason, waker, False)]


@pytest.mark.parametrize(
    "name, reason", [("IPI", None), ("ipi call function", None), ("ipi_mbox", "interrupt")]
)
def test_a_handler_may_finish_the_wake_of_another_cpu(ctffs, tmp_path, name, reason):
    entry = 14, 0, "irq_handler_entry", {"irq": 2, "name": name}
    trace = write(tmp_path, switch(10, 0, 1, 2), entry, wake(15, 0, 1, "sched_wakeup"))
    assert rows_of(ctffs, trace) == [("blocked", 10, 5, reason, None, False)]


def test_wakeups_have_the_waker_of_a_wake_that_began_before_the_thread_left(ctffs, tmp_path):
    events = [switch(1, 0, 0, 1), switch(2, 1, 0, 2), wake(3, 1, 1), wake(4, 1, 1, "sched_wakeup")]
    events += [switch(5, 1, 2, 3), wake(9, 1, 1), switch(10, 0, 1, 0)]
    trace = write(tmp_path, *events, wake(12, 0, 1, "sched_wakeup"), switch(15, 0, 0, 1))
    assert ("blocked", 10, 2, "thread", 3, False) in rows_of(ctffs, trace)
    found = pick(ctffs, trace, "spans/wakeups", "time_ns duration_ns reason waker_tid doubtful")
    assert found == [(12, 3, "thread", 3, False)]


def test_a_window_past_the_trace_is_unknown(ctffs, tmp_path):
    trace = write(tmp_path, switch(10, 0, 0, 1), switch(20, 0, 1, 0), switch(25, 0, 0, 1))
    (cpu,) = ctffs.records(trace, "time/@5..@1000/profile/cpus.jsonl")
    assert [cpu[f"{use}_ns"] for use in USES] == [10, 0, 5, 980]


def test_without_switches_they_are_refused(ctffs, tmp_path):
    trace = write(tmp_path, wake(1, 0, 1))
    for path in "spans/states.csv", "profile/cpus.csv", "profile/cpus.svg", "profile/waits.folded":
        assert b"sched_switch" in ctffs.run("cat", trace, path, status=1).stderr
        assert path.partition("/")[2] not in ctffs.ls(trace, "profile")
        assert b"Zephyr" not in ctffs.run("cat", trace, path, status=1).stderr


# The plot


def texts(picture):
    return [
        node.text for node in ElementTree.fromstring(picture).iter() if node.tag.endswith("text")
    ]


def test_the_plot_names_the_cpus_and_the_busiest_threads(ctffs, recorded):
    schedule = recorded("long")
    with ctffs.mount(schedule) as mount:
        assert "cpus.svg" in mount.list("profile")
        for since, until, window in windows(schedule, 2):
            words, busy, used = texts(mount.read(f"{window}profile/cpus.svg")), Counter(), Counter()
            for (cpu, use, thread), ns in schedule.machine.cpu_uses(since, until).items():
                busy[f"{thread.comm} ({thread.tid})"] += ns * (use == "busy")
                used[cpu] += ns * (use != "idle")
            assert [word for word in words if word in busy] == [
                n for n, _ in (+busy).most_common(6)
            ]
            for cpu in range(3):
                share = words[words.index(f"CPU {cpu}") + 1]
                assert share == f"{100 * used[cpu] / (until - since):.1f}% in use"
        assert "No time on a CPU" in texts(mount.read(f"time/@{schedule.end}../profile/cpus.svg"))


def test_many_cpus_share_panels(ctffs, tmp_path):
    events = [
        switch(10 + 4 * n + cpu % 4, cpu, cpu * 3 + n % 3 + 1, cpu * 3 + (n + 1) % 3 + 1, 0, "<&>")
        for cpu in range(100)
        for n in range(20)
    ]
    words = texts(ctffs.cat(write(tmp_path, *events), "profile/cpus.svg"))
    assert [word for word in words if word.startswith("CPU")] == [
        f"CPUs {n}-{n + 3}" for n in range(0, 100, 4)
    ]
    assert any(word.startswith("<&> (") for word in words)


@pytest.mark.parametrize("mark, sure, doubtful", [("gone", 20, 30), ("chan_0", 0, 50)])
def test_cpu_time_in_a_stream_of_all_cpus(ctffs, tmp_path, mark, sure, doubtful):
    """A stream that is gone had none of these switches, and hides no loss of the one that has."""
    kernel = Script("kernel", "cpu_id")
    del kernel.trace.stream_classes[0].context.members["cpu_id"]
    kernel(10, "sched_switch", prev_tid=0, next_tid=1)
    kernel(20, "tick")
    kernel.lose(50)
    kernel(60, "sched_switch", prev_tid=1, next_tid=0)
    other = kernel.trace.stream_class()
    other.stream("other").fill([other.event_class("note", Struct(n=U32))(10, n=0)], 1)
    trace = kernel.write(tmp_path)
    (tmp_path / f"{mark}.incomplete").touch()
    assert (1, sure, doubtful) in pick(
        ctffs, trace, "profile/threads", "tid cpu_ns doubtful_cpu_ns"
    )


@pytest.mark.parametrize("nested", [False, True])
def test_handlers_after_a_discard_that_took_an_exit(ctffs, tmp_path, nested):
    kernel = Script("kernel", "")
    kernel(10, "sched_switch", prev_tid=0, next_tid=1)
    kernel(15, "irq_softirq_entry", vec=1)
    if nested:
        kernel(20, "irq_handler_entry", irq=5, name="disk")
    kernel.lose(50)
    if not nested:
        kernel(60, "irq_handler_entry", irq=5, name="disk")
    kernel(70, "irq_handler_exit", irq=5, ret=1)
    kernel(90, "sched_switch", prev_tid=1, next_tid=0)
    found = pick(ctffs, kernel.write(tmp_path), "profile/cpus", "busy_ns interrupt_ns unknown_ns")
    assert found == [(25, 0, 55) if nested else (25, 10, 45)]
