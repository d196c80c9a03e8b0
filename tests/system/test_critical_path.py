"""profile/critical-path, on simulated hosts whose true causes are known. Traces are synthetic."""

import errno
import itertools
import os
import random
from collections import Counter

import pytest

from support.causes import Kernel, World
from support.faults import backdate, deliver, shows
from support.fields import Struct
from support.recipes import recipe
from support.recording import Recording, struct_of
from support.run import records, tool
from support.trace import Trace
from test_span_doubt import FAULTS

PATH = "profile/critical-path"
SEEDS = int(os.environ.get("CTFFS_SEEDS", 2))


@pytest.fixture(scope="module")
def one_host(tmp_path_factory):
    return World(1).write(tmp_path_factory.mktemp("one"))


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Two hosts in six chapters or more."""
    return World(2, "ab", 1200, 8, ballast=22000).write(tmp_path_factory.mktemp("long"))


def under(host, tid, begin=None, end=None):
    return f"time/@{begin}..@{end}/" * bool(begin) + f"hosts/{host}/threads/{tid}/"


def told(rows):
    return [
        (row["time_ns"], row["time_ns"] + row["duration_ns"], row["trace"], row["tid"], row["name"])
        for row in rows
    ]


def true_pieces(tasks, *window):
    return [piece for task in tasks for piece in task.path(*window)]


def truth(tasks, *window):
    return [
        (piece.begin, piece.end, piece.task.host.name, piece.task.tid, piece.name)
        for piece in true_pieces(tasks, *window)
    ]


def true_folded(tasks, *window):
    stacks = Counter()
    for piece in true_pieces(tasks, *window):
        names = [task.comm for task in (*piece.waiters, piece.task)]
        stacks[";".join([*names, piece.name])] += piece.end - piece.begin
    return stacks


def folded(data):
    lines = (line.rpartition(" ") for line in data.decode().splitlines())
    return {stack: int(ns) for stack, _, ns in lines}


def check(mount, world, *window):
    """Of every thread. Returns the true pieces."""
    pieces = []
    for (host, tid), tasks in world.lives().items():
        name = under(host, tid, *window) + PATH
        assert told(mount.records(f"{name}.jsonl")) == truth(tasks, *window), name
        assert folded(mount.read(f"{name}.folded")) == true_folded(tasks, *window), name
        pieces += true_pieces(tasks, *window)
    return pieces


def test_every_path_is_the_true_one(ctffs, one_host):
    with ctffs.mount(one_host) as mount:
        pieces = check(mount, one_host)
        rows = mount.records(f"threads/a1/threads/101/{PATH}.jsonl")
    names = {"running", "runnable", "timer", "disk", "network", "interrupt", "unknown"}
    assert {piece.name for piece in pieces} == names
    assert max(len(piece.waiters) for piece in pieces) >= 3
    assert max(map(len, one_host.lives().values())) > 1, "no tid is used again"
    origin = one_host.hosts[0].steps[0].time
    for row, piece in zip(rows, true_pieces(one_host.lives()["a", 101]), strict=True):
        want = piece.begin - origin, piece.task.pid, piece.task.comm, False
        assert (row["rel_ns"], row["pid"], row["comm"], row["doubtful"]) == want


def test_paths_follow_segments_across_hosts_and_chapters(ctffs, long):
    with ctffs.mount(long) as mount:
        pieces = check(mount, long)
        assert mount.status()["chapters replayed"] >= 6
    hops = {
        (a.host.name, b.host.name)
        for p in pieces
        for a, b in zip(p.waiters, [*p.waiters[1:], p.task])
    }
    assert hops == set(itertools.product("ab", repeat=2))


def test_any_window_has_its_part(ctffs, long):
    rng, edges = random.Random(0), [step.time for step in long.hosts[0].steps[20:]]
    with ctffs.mount(long) as mount:
        for offset in 0, 0, 3:
            assert check(mount, long, *sorted(edge + offset for edge in rng.sample(edges, 2)))


def test_a_long_wait_for_a_short_lived_grandchild_leads_to_its_forebears(ctffs, tmp_path):
    trace, classes, events = Trace(env=Kernel.env), {}, []

    def emit(time, name, **payload):
        if name not in classes:
            classes[name] = trace.event_class(name, struct_of(payload))
        events.append(classes[name](time, payload))

    def switch(time, old, state, new):
        emit(time, "sched_switch", prev_tid=old, prev_state=state, next_tid=new)

    switch(100, 0, 0, 1)
    switch(200, 1, 1, 2)
    for time in range(300, 500):
        emit(time, "ballast", text="x" * 60_000)
    for time, parent, state in (1000, 2, 1), (1100, 3, 16):
        emit(time, "sched_process_fork", parent_tid=parent, child_tid=parent + 1)
        emit(time + 10, "sched_wakeup_new", tid=parent + 1)
        switch(time + 20, parent, state, parent + 1)
    emit(1200, "sched_waking", tid=1)
    switch(1300, 4, 16, 1)
    switch(1400, 1, 16, 0)
    trace.stream("cpu0").fill(events, 4)

    def path(tid):
        rows = told(ctffs.records(trace, f"threads/{tid}/{PATH}.jsonl"))
        return [(begin, tid, name) for begin, _, _, tid, name in rows]

    trace.write(tmp_path)
    assert path(3) == [(1010, 3, "runnable"), (1020, 3, "running")]
    assert path(1) == [
        (100, 1, "running"),
        (200, 2, "running"),
        *path(3),
        (1110, 4, "runnable"),
        (1120, 4, "running"),
        (1200, 1, "runnable"),
        (1300, 1, "running"),
    ]


def test_memory_and_threads_change_nothing(ctffs, long):
    names = [under("b", 101) + PATH + end for end in (".csv", ".parquet", ".folded")]
    options = "threads=1,index=none,cache=1M"
    assert ctffs.cat(long, *names) == ctffs.cat(long, *names, options=options)


def test_an_indexed_window_needs_no_pass_over_the_trace(ctffs, long):
    with ctffs.mount(long) as mount:
        mount.read(under("a", 101) + f"{PATH}.csv")
        assert mount.status()["parts measured"] >= 12
    middle = long.now // 2
    with ctffs.mount(long) as mount:
        rows = mount.records(under("a", 102, middle, middle + 900) + f"{PATH}.jsonl")
        status = mount.status()
    assert told(rows) == truth(long.lives()["a", 102], middle, middle + 900) != []
    assert status["chapters replayed"] == 0 and status["parts measured"] <= 2


def judge(ctffs, world):
    """Checks that paths tile and that sure rows are true. Gives the share of time that is sure."""
    first = {key: tasks for key, tasks in world.lives().items() if key[1] < 300}
    sure = whole = 0
    with ctffs.mount(world) as mount:
        for (host, tid), tasks in first.items():
            if not (mount / under(host, tid)).exists():
                continue
            rows, true = mount.records(under(host, tid) + f"{PATH}.jsonl"), truth(tasks)
            assert all(a[1] == b[0] for a, b in itertools.pairwise(told(rows)))
            stacks = folded(mount.read(under(host, tid) + f"{PATH}.folded"))
            for is_doubtful in False, True:
                assert sum(
                    ns for s, ns in stacks.items() if ("[doubtful]" in s) == is_doubtful
                ) == sum(row["duration_ns"] for row in rows if row["doubtful"] == is_doubtful)
            for row in told(
                row for row in rows if not row["doubtful"] and row["name"] != "unknown"
            ):
                assert truth(tasks, *row[:2]) == [row], (host, tid)
                sure += row[1] - row[0]
            whole += true[-1][1] - true[0][0]
    return sure / whole


@pytest.mark.parametrize("hosts", ["a", "ab"])
@pytest.mark.parametrize("fault", FAULTS)
def test_sure_rows_are_true(ctffs, tmp_path, hosts, fault):
    shares = []
    for seed in range(SEEDS):
        rng = random.Random(f"{hosts} {fault.__name__} {seed}")
        world = World(rng.random(), hosts, per_packet=12)
        # The wakes name the first CPU, which shows that it had a stream.
        streams = world.hosts[0].kernel.trace.streams
        afterwards = fault(rng, streams[0] if "stream" in fault.__name__ else rng.choice(streams))
        world.write(tmp_path / str(seed))
        if afterwards:
            afterwards()
        shares.append(judge(ctffs, world))
    assert min(shares) < 1
    assert sum(shares) / SEEDS > (0.05 if "stream" in fault.__name__ else 0.3)


def test_losses_in_many_chapters(ctffs, tmp_path):
    rng, world = random.Random(3), World(3, "ab", 900, 8, ballast=22000)
    for host in world.hosts:
        stream = rng.choice(host.kernel.trace.streams)
        del stream.packets[rng.randrange(1, len(stream.packets) - 1)]
    assert 0.3 < judge(ctffs, world.write(tmp_path)) < 1


def test_clocks_that_disagree_put_what_joins_the_hosts_in_doubt(ctffs, tmp_path):
    world = World(4, "ab").write(tmp_path)
    names = [under("a", tid) + f"{PATH}.jsonl" for tid in range(100, 106)]

    def doubts(options):
        rows = records(ctffs.cat(world, *names, options=options))
        return {row["doubtful"] for row in rows if row["trace"] == "b"}

    assert doubts(None) == doubts("shift=b:-300ns,sync") == {False}
    assert doubts("shift=b:-300ns") == {True}


def test_several_threads_at_once_are_refused_and_listed(ctffs, long):
    def refusal(place):
        return ctffs.run("cat", long, f"{place}{PATH}.csv", status=1).stderr.decode()

    assert "101 (a1) in a" in refusal("threads/101/") and "101 (b1) in b" in refusal("threads/101/")
    assert "102 (a2)" in refusal("hosts/a/threads/101,102/")
    assert " and more" in refusal("")
    with ctffs.mount(long) as mount:
        assert mount.errno(f"threads/101/{PATH}.folded") == errno.EINVAL
        assert mount.read("threads/101/profile/timeline.pftrace")


def test_it_is_listed_under_threads_and_opens_for_a_process_too(ctffs, one_host):
    files = {"critical-path.csv", "critical-path.folded"}
    assert files <= set(ctffs.ls(one_host, "threads/101/profile"))
    for place in "", "processes/101/":
        assert not files & set(ctffs.ls(one_host, f"{place}profile"))
    assert ctffs.cat(one_host, f"processes/101/{PATH}.tsv") == ctffs.cat(
        one_host, f"threads/101/{PATH}.tsv"
    )


def test_a_trace_without_switches_names_the_events(ctffs, tmp_path):
    trace = Trace(env=Kernel.env, event_context=struct_of({"tid": 7}))
    event = trace.event_class("tick", Struct())(10)
    event.common = {"tid": 7}
    trace.stream("cpu0").packet([event])
    refusal = ctffs.run("cat", trace.write(tmp_path), f"threads/7/{PATH}.csv", status=1).stderr
    assert b"enable sched_switch" in refusal


@pytest.mark.parametrize("setup", ["lttng", "old-lttng", "perf", "zephyr"])
def test_paths_cover_the_states_whatever_the_tracer(ctffs, tmp_path, setup):
    """This machine wakes and runs its threads at random, so much in it makes no sense."""
    recording = Recording(setup, steps=600).write(tmp_path)
    states = ctffs.cat(recording, "spans/states.jsonl", "spans/open/states.jsonl")
    lives = Counter()
    for row in records(states):
        lives[row["tid"]] += row["duration_ns"]
    with ctffs.mount(recording) as mount:
        for tid, ns in lives.items():
            rows = told(mount.records(f"threads/{tid}/{PATH}.jsonl"))
            assert sum(end - begin for begin, end, *_ in rows) == ns
            assert all(a[1] <= b[0] for a, b in itertools.pairwise(rows))


def test_the_recipe_goes_from_a_span_to_its_causes(ctffs, one_host):
    blocks = ctffs.records(one_host, "where/name:eq:blocked/threads/101/spans/states.jsonl")
    row = max(blocks, key=lambda row: row["duration_ns"])
    t, ns = row["time_ns"], row["duration_ns"]
    env = os.environ | {"t": str(t), "ns": str(ns), "tid": "101"}
    with ctffs.mount(one_host) as mount:
        script = recipe("Why was that call slow?", "critical-path")
        stacks = folded(tool("sh", "-c", script, cwd=mount.path, env=env))
    assert stacks == true_folded(one_host.lives()["a", 101], t, t + ns)


def test_following_replaces_it_when_a_wait_ends(ctffs, tmp_path):
    world, name = World(5), f"threads/102/{PATH}.csv"
    streams = world.hosts[0].kernel.trace.streams
    late = [packet for stream in streams for packet in stream.packets[4:]]
    for stream in streams:
        del stream.packets[4:]
    backdate(world.write(tmp_path))
    with ctffs.mount(world, "follow") as mount:
        before = mount.read(name)
        for packet in late:
            deliver(packet)
        after = ctffs.cat(world, name)
        assert not after.startswith(before)
        shows(mount / name, after)


def test_the_timeline_of_one_thread_has_its_path(ctffs, viewer, long):
    def track(place):
        viewer.load(ctffs.cat(long, f"{place}profile/timeline.pftrace"))
        source = "slice s join track t on t.id = track_id join track g on g.id = t.parent_id"
        source += " where t.name = 'Critical path' and g.name = t.name"
        return viewer.select("ts, ts + dur, s.name, depth", source)

    for window in (), (long.now // 3, long.now // 2):
        want = [
            (
                p.begin,
                p.end,
                f"{p.task.comm} {p.task.tid + 10**7 * (p.task.host.name == 'b')}: {p.name}",
                0,
            )
            for p in true_pieces(long.lives()["a", 101], *window)
        ]
        assert track(under("a", 101, *window)) == want != []
    assert not track("hosts/a/threads/101,102/")


@pytest.mark.parametrize("place", ["", "threads/101/", "time/20us../"])
def test_perfetto_knows_which_wakes_interrupts_made(ctffs, viewer, one_host, place):
    wakes = ctffs.records(one_host, f"{place}spans/wakeups.jsonl")
    viewer.load(ctffs.cat(one_host, f"{place}profile/timeline.pftrace"))
    source = "thread_state left join thread w on w.utid = waker_utid where state = 'R'"
    shown = {ts: rest for ts, *rest in viewer.select("ts, irq_context, w.tid", source)}
    forks = {step.time for step in one_host.hosts[0].steps if step.what == "wake_new"}
    wakes = [row for row in wakes if row["time_ns"] not in forks]
    wakes = [row for row in wakes if "time" not in place or row["rel_ns"] > 20_000]
    assert {row["reason"] == "thread" for row in wakes} == {True, False}
    for row in wakes:
        is_in_handler, waker = shown[row["time_ns"]]
        assert bool(is_in_handler) == (row["reason"] != "thread")
        assert is_in_handler or waker == row["waker_tid"]
