"""spans/io, profile/files.csv and spans/block. Traces are synthetic."""

import os
import random
from collections import defaultdict

import pytest

from support.fields import U32, Struct
from support.io_machine import DISKS, Lttng21, Lttng210, Lttng213, Perf, payload_class, record
from support.recipes import recipe
from support.run import need, rows, tool
from support.script import Script
from support.trace import Trace
from test_span_doubt import discard_events, remove_first, remove_packet

SEEDS = int(os.environ.get("CTFFS_SEEDS", 2))
TRACERS = [Lttng213, Lttng210, Lttng21, Perf]


def judge_io(found, machine, tracer):
    """Checks the rows that are not doubtful, and gives the share of calls that those name."""
    truth, named = {row["time_ns"]: row for row in machine.transfers}, 0
    has_peers = tracer in (Lttng213, Lttng210)
    for row in (row for row in found if not row["doubtful"]):
        true = dict(truth[row["time_ns"]])
        name, is_socket = true.pop("name"), true.pop("is_socket")
        assert row["name"] in [name, f"fd:{row['fd']}"] + ["socket"] * is_socket, (row, name)
        assert {key: row[key] for key in true} == true
        named += row["name"] == name or (row["name"] == "socket" and not has_peers)
    return named / len(truth)


def true_requests(machine, tracer):
    numbers = {8 << 20: "8:0", 259 << 20 | 1: "259:1"}
    names = numbers if tracer is Perf else DISKS
    return [
        {key: value for key, value in row.items() if key != "dev"} | {"name": names[row["dev"]]}
        for row in machine.requests
    ]


@pytest.mark.parametrize("tracer, share", zip(TRACERS, [0.8, 0.8, 0.5, 0.02]))
def test_a_whole_trace(ctffs, tmp_path, tracer, share):
    for seed in range(SEEDS):
        machine, trace = record(tracer, seed)
        trace.write(tmp_path / str(seed))
        found = ctffs.records(trace.path, "spans/io.jsonl")
        assert [row["time_ns"] for row in found] == [row["time_ns"] for row in machine.transfers]
        assert judge_io(found, machine, tracer) > share
        want = true_requests(machine, tracer)
        found = ctffs.records(trace.path, "spans/block.jsonl")
        assert [{key: row[key] for key in want[0]} for row in found] == want
        assert not any(row["doubtful"] for row in found)


CASES = [(tracer, discard_events) for tracer in TRACERS]
CASES += [(Lttng213, remove_packet), (Lttng210, remove_packet), (Lttng213, remove_first)]


@pytest.mark.parametrize("tracer, fault", CASES)
def test_sure_rows_are_true_after_losses(ctffs, tmp_path, tracer, fault):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        machine, trace = record(tracer, f"loss {seed}")
        fault(rng, rng.choice(trace.streams))
        trace.write(tmp_path / str(seed))
        found = ctffs.records(trace.path, "spans/io.jsonl")
        assert any(row["doubtful"] for row in found)
        assert judge_io(found, machine, tracer) > (0 if tracer is Perf else 0.15)
        truth = {row["time_ns"]: row for row in true_requests(machine, tracer)}
        sure = [r for r in ctffs.records(trace.path, "spans/block.jsonl") if not r["doubtful"]]
        assert len(sure) > len(truth) / 2
        for row in sure:
            for key, value in truth[row["time_ns"]].items():
                assert row[key] == value or (row[key] is None and key in ("tid", "queued_ns"))


def test_chapters_and_windows_change_no_row(ctffs, tmp_path):
    machine, small = record(Lttng213, "chapters")
    _, large = record(Lttng213, "chapters", per_packet=10, ballast=6000)
    small.write(tmp_path / "small")
    large.write(tmp_path / "large")
    since = machine.now * 3 // 4
    for table in "io", "block":
        want = ctffs.records(small.path, f"spans/{table}.jsonl")
        late = [row for row in want if row["time_ns"] + row["duration_ns"] >= since]
        assert ctffs.records(large.path, f"time/@{since}../spans/{table}.jsonl") == late
        assert ctffs.records(large.path, f"spans/{table}.jsonl") == want
    for name in "profile/files.csv", f"time/..@{since}/spans/open/io.csv":
        assert ctffs.cat(large.path, name) == ctffs.cat(small.path, name)


def test_files_add_up_the_rows(ctffs, tmp_path):
    _, trace = record(Lttng213, "files")
    remove_packet(random.Random(0), trace.streams[0])
    trace.write(tmp_path)
    groups = defaultdict(list)
    for row in ctffs.records(tmp_path, "spans/io.jsonl"):
        groups["[doubtful]" if row["doubtful"] else row["name"]].append(row)
    want = []
    for name, calls in groups.items():
        sizes = [[r["bytes"] or 0 for r in calls if r["operation"] == o] for o in ("read", "write")]
        times = [row["duration_ns"] for row in calls]
        want.append([name, *(f(s) for s in sizes for f in (len, sum)), sum(times), max(times)])
    found = [list(row.values()) for row in ctffs.records(tmp_path, "profile/files.jsonl")]
    assert "[doubtful]" in groups
    assert found == sorted(want, key=lambda row: (-row[5], row[0].encode()))


def test_the_timeline_names_files_and_draws_disks(ctffs, tmp_path, viewer):
    machine, trace = record(Lttng213, "timeline")
    trace.write(tmp_path)
    io = [row for row in ctffs.records(tmp_path, "spans/io.jsonl") if not row["doubtful"]]
    since = io[len(io) // 2]["time_ns"] + 1
    viewer.load(ctffs.cat(tmp_path, f"time/@{since}../profile/timeline.pftrace"))
    files = viewer.select("ts, extract_arg(arg_set_id, 'debug.file')", "slice where dur >= 0")
    want = {(r["time_ns"], r["name"]) for r in io if r["time_ns"] + r["duration_ns"] >= since}
    assert {pair for pair in files if pair[1]} == want
    assert not viewer.select("ts", "slice where category = 'io'")
    slices = "slice s join track t on t.id = track_id where category = 'block'"
    requests = [row for row in machine.requests if row["time_ns"] + row["duration_ns"] >= since]
    want = {(row["time_ns"], row["duration_ns"], DISKS[row["dev"]]) for row in requests}
    assert want <= set(viewer.select("ts, dur, t.name", slices))


def test_the_recipes(ctffs, tmp_path):
    need("duckdb")
    machine, trace = record(Lttng213, "recipes")
    trace.write(tmp_path)
    with ctffs.mount(tmp_path) as mount:
        script = recipe("Which files did it wait for?")
        files = rows(tool("sh", "-ec", script, cwd=mount.path))
        assert files == rows(mount.read("profile/files.csv"))[:9]
        script = recipe("Which disk was slow?").replace("duckdb", "duckdb -csv")
        disks = rows(tool("sh", "-ec", script, cwd=mount.path))
    times = defaultdict(list)
    for row in machine.requests:
        times[DISKS[row["dev"]], row["operation"]].append(row["duration_ns"])
    found = {(r["name"], r["operation"]): (int(r["requests"]), int(r["max_ns"])) for r in disks}
    assert found == {key: (len(ns), max(ns)) for key, ns in times.items()}


# Single situations


def write(path, *events, **env):
    """Each is a tid, a class and a payload. A thread's process is its tid's hundreds."""
    trace = Trace(env={"domain": "kernel"} | env, event_context=Struct(tid=U32, pid=U32))
    classes, made = {}, []
    for time, (tid, name, payload) in enumerate(events, 1):
        if name not in classes:
            classes[name] = trace.event_class(name, payload_class(payload))
        made.append(classes[name](time, payload))
        made[-1].common = {"tid": tid, "pid": tid // 100 * 100}
    trace.stream("s").packet(made)
    trace.write(path)
    return path


def call(tid, name, ret, /, **arguments):
    return (tid, f"syscall_entry_{name}", arguments), (tid, f"syscall_exit_{name}", {"ret": ret})


def dumped(fd, name, pid=100):
    payload = {"pid": pid, "fd": fd, "flags": 0, "filename": name}
    return 100, "lttng_statedump_file_descriptor", payload


def columns(ctffs, trace, table, *names):
    return [tuple(row[name] for name in names) for row in ctffs.records(trace, f"{table}.jsonl")]


def test_splices_messages_and_kinds(ctffs, tmp_path):
    peer = {"dport": 53, "v4length": 4, "v4addr": [10, 0, 0, 1]}
    write(
        tmp_path,
        *map(dumped, range(4), ["/in", "pipe:[5]", "/out", "anon_inode:[eventfd]"]),
        *call(100, "splice", 10, fd_in=0, fd_out=1),
        *call(100, "splice", 10, fd_in=1, fd_out=2),
        *call(100, "sendfile64", 5, in_fd=0, out_fd=2),
        *call(100, "read", 8, fd=3),
        *call(100, "connect", 0, fd=4, **peer),
        *call(100, "sendmmsg", 2, fd=4),
        *call(100, "sendto", 1, fd=4, addr=1234),
    )
    assert columns(ctffs, tmp_path, "spans/io", "name", "operation", "fd", "bytes") == [
        ("/in", "splice", 0, 10),
        ("/out", "splice", 2, 10),
        ("/out", "splice", 2, 5),
        ("eventfd", "read", 3, 8),
        ("10.0.0.1:53", "write", 4, None),
        ("socket", "write", 4, 1),
    ]
    assert columns(ctffs, tmp_path, "profile/files", "name", "written_bytes")[0] == ("/out", 15)


def test_a_dump_is_of_the_table_that_a_process_has_by_then(ctffs, tmp_path):
    entry, leave = call(100, "clone", 200, clone_flags=0x400)
    write(
        tmp_path,
        entry,
        (100, "sched_process_fork", {"parent_tid": 100, "child_tid": 200, "child_pid": 200}),
        leave,
        *call(200, "openat", 4, filename="/shared", flags=0),
        *call(200, "unshare", 0, unshare_flags=0x400),
        dumped(3, "/own", pid=200),
        *(event for tid in (100, 200) for fd in (3, 4) for event in call(tid, "read", 1, fd=fd)),
    )
    names = [name for (name,) in columns(ctffs, tmp_path, "spans/io", "name")]
    assert names == ["fd:3", "/shared", "/own", "/shared"]


def test_calls_that_have_only_numbers(ctffs, tmp_path):
    def numbered(number, ret, *arguments):
        registers = [*arguments, *[2**40] * 6][:6]
        yield 100, "raw_syscalls:sys_enter", {"id": number, "args": registers}
        yield 100, "raw_syscalls:sys_exit", {"id": number, "ret": ret}

    socket, dup2, getpid, read, close = 41, 33, 39, 0, 3
    calls = [(socket, 3, 2, 1), (dup2, 7, 3, 7), (getpid, 100), (read, 9, 7)]
    calls += [(close, 0, 7), (read, -9, 7)]
    events = [event for one in calls for event in numbered(*one)]
    write(tmp_path, *events, tracer_name="perf", machine="x86_64")
    found = columns(ctffs, tmp_path, "spans/io", "name", "syscall", "bytes", "error")
    assert found == [("socket", "read", 9, None), ("fd:7", "read", None, "EBADF")]


def opens(tid, fd, name):
    return call(tid, "openat", fd, filename=name, flags=0)


def reads(tid, *fds):
    return [event for fd in fds for event in call(tid, "read", 1, fd=fd)]


def sure_names(ctffs, trace):
    found = columns(ctffs, trace, "spans/io", "name", "doubtful")
    return [None if doubtful else name for name, doubtful in found]


def test_a_call_does_not_outlast_another(ctffs, tmp_path):
    """An old tracer's exits name no call, so one that is missing is enough."""
    other = (100, "sys_getpid", {}), (100, "exit_syscall", {"ret": 3})
    entries = (100, "sys_read", {"fd": 5}), (100, "sys_open", {"filename": "/a", "flags": 0})
    write(tmp_path, entries[0], *other, entries[1], *other, (100, "sys_read", {"fd": 3}), other[1])
    assert sure_names(ctffs, tmp_path) == ["fd:3"]
    assert columns(ctffs, tmp_path, "time/..@2/spans/open/io", "doubtful") == [(True,)]


@pytest.mark.parametrize("result, after", [(-9, "/b"), (4, "/a")])
def test_dup2_replaces_its_target_only_if_it_succeeds(ctffs, tmp_path, result, after):
    entry, leave = call(100, "dup2", result, oldfd=3, newfd=4)
    write(tmp_path, dumped(3, "/a"), dumped(4, "/b"), entry, *reads(101, 4), leave, *reads(100, 4))
    assert sure_names(ctffs, tmp_path) == ["fd:4", after]


def submits(count, flags=0):
    return call(101, "io_uring_enter", count, fd=9, to_submit=count, flags=flags)


RING = call(101, "io_uring_setup", 9, entries=8)


@pytest.mark.parametrize(
    "events, names",
    [
        (submits(1), ["fd:3", "/b"]),
        (call(101, "unknown", 1, id=426), ["fd:3", "/b"]),
        (submits(0, flags=1), ["/a", "/b"]),
        (RING + submits(1), ["fd:3", "/b"]),
        (RING + call(100, "close", 0, fd=9), ["fd:3", "/b"]),
        (RING, ["fd:3", "fd:4"]),
        (RING + submits(1, flags=2) + submits(1), ["fd:3", "fd:4"]),
    ],
    ids=["submits", "by-number", "only-waits", "plain", "closed", "may-be-polled", "polled"],
)
def test_io_uring_may_close_what_is_open(ctffs, tmp_path, events, names):
    before = *opens(100, 3, "/a"), *opens(200, 3, "/other")
    write(tmp_path, *before, *events, *opens(100, 4, "/b"), *reads(100, 3, 4), *reads(200, 3))
    assert sure_names(ctffs, tmp_path) == [*names, "/other"]


@pytest.mark.parametrize("missing", ["nothing", "clone", "fork", "both", "fork, unannounced"])
@pytest.mark.parametrize("reader, closer", [(100, 200), (200, 100)])
def test_a_clone_that_is_missing_may_have_shared_descriptors(
    ctffs, tmp_path, missing, reader, closer
):
    entry, leave = call(100, "clone", 200, clone_flags=0x400)
    fork = 100, "sched_process_fork", {"parent_tid": 100, "child_tid": 200, "child_pid": 200}
    kept = {"nothing": [entry, fork], "clone": [None, fork], "both": [None]}
    kept |= {"fork": [entry, None], "fork, unannounced": [entry]}
    events = [*opens(100, 0, "/first"), *kept[missing], leave, *opens(reader, 3, "/a")]
    events += *reads(reader, 3), *call(closer, "close", 0, fd=3), *opens(closer, 3, "/b")
    kernel = Script("kernel", "pid tid")
    for n, event in enumerate([*events, *reads(reader, 3)], 1):
        if event:
            kernel(10 * n, event[1], event[0], **event[2])
        else:
            kernel.lose(10 * n)
    last = "/b" if missing == "nothing" else None
    assert sure_names(ctffs, kernel.write(tmp_path)) == ["/a", last]


@pytest.mark.parametrize("closes, doubts", [(0, [True, True]), (1, [True, False])])
def test_calls_that_are_not_recorded_leave_doubt(ctffs, tmp_path, closes, doubts):
    """Without close(), any descriptor may have changed; without dup2(), a standard one."""
    many = reads(100, *[0, 3] * 500)
    write(tmp_path, dumped(0, "/a"), dumped(3, "/b"), *call(100, "close", 0, fd=9) * closes, *many)
    assert columns(ctffs, tmp_path, "spans/io", "doubtful")[:2] == [(doubt,) for doubt in doubts]


def test_a_fork_is_cheap_and_the_dead_leave_nothing(ctffs, tmp_path):
    """The index has the whole state at the trace's end. The parent's 500 names take 20 KB."""

    def bytes_per_child(ending):
        events = [dumped(fd, f"/a/rather/long/path/to/a/file/named/{fd}") for fd in range(500)]
        for pid in range(200, 100200, 100):
            ids = {"parent_tid": 100, "child_tid": pid, "child_pid": pid}
            events += [(100, "sched_process_fork", ids), *call(pid, "close", 0, fd=7)]
            events += [*call(pid, "read", 1, fd=499), (100, ending, {"tid": pid})]
        trace, index = write(tmp_path / ending, *events), tmp_path / f"{ending}.sqlite"
        ctffs.cat(trace, "profile/threads.csv", options=f"index={index}")
        before = index.stat().st_size
        ctffs.cat(trace, "spans/open/io.csv", options=f"index={index}")
        return (index.stat().st_size - before) / 1000

    assert bytes_per_child("sched_process_free") < 40 < bytes_per_child("lives_on") < 1000


def request(what, sector, count, rwbs, tid=100):
    return tid, f"block_rq_{what}", {"dev": 1, "sector": sector, "nr_sector": count, "rwbs": rwbs}


def test_a_journal_commit(ctffs, tmp_path):
    """A write with a flush before and after it, of which the driver turns one down at first."""
    top = 2**64 - 1
    write(
        tmp_path,
        request("insert", 64, 8, 1569),
        request("issue", top, 0, 1280, 200),
        request("insert", top, 0, 1280, 200),
        request("issue", top, 0, 1280, 200),
        request("complete", top, 0, 1280, 200),
        request("issue", 64, 8, 33, 200),
        request("complete", 64, 8, 33, 200),
        request("issue", top, 0, 1280, 200),
        request("complete", 0, 0, 1280, 200),
        request("complete", 64, 0, 33, 200),
    )
    names = "time_ns", "operation", "tid", "queued_ns", "doubtful"
    assert columns(ctffs, tmp_path, "spans/block", *names) == [
        (4, "flush", 100, 3, False),
        (6, "write", 100, 5, False),
        (8, "flush", None, None, False),
    ]
    assert not ctffs.records(tmp_path, "spans/open/block.jsonl")


def test_flushes_that_an_old_tracer_does_not_mark(ctffs, tmp_path):
    flush = 100, "block_rq_issue", request("issue", 2**64 - 1, 0, 17)[2] | {"bytes": 0}
    write(tmp_path, flush, flush, request("complete", 64, 0, 17))
    found = columns(ctffs, tmp_path, "spans/block", "time_ns", "operation", "doubtful")
    assert found == [(2, "flush", True)]
    assert not ctffs.records(tmp_path, "spans/open/block.jsonl")


def test_two_requests_for_one_sector_are_doubtful(ctffs, tmp_path):
    order = "issue", "issue", "complete", "complete", "issue", "complete"
    write(tmp_path, *(request(what, 8, 8, 4) for what in order))
    found = columns(ctffs, tmp_path, "spans/block", "name", "doubtful")
    assert found == [("0:1", True), ("0:1", True), ("0:1", False)]


def test_a_trace_of_only_the_disks_has_threads(ctffs, tmp_path):
    trace, made = Trace(env={"domain": "kernel", "tracer_name": "lttng-modules"}), []
    own = {"insert": {"tid": 7, "comm": "dd"}, "issue": {"tid": 9, "comm": "kworker/0:1H"}}
    for time, what in enumerate(["insert", "issue", "complete"], 1):
        _, name, payload = request(what, 8, 8, 4)
        payload |= own.get(what, {})
        made.append(trace.event_class(name, payload_class(payload))(time, payload))
    trace.stream("s").packet(made)
    trace.write(tmp_path)
    found = columns(ctffs, tmp_path, "spans/block", "tid", "comm", "queued_ns", "doubtful")
    assert found == [(7, "dd", 1, False)]
    assert columns(ctffs, tmp_path, "threads/dd/spans/block", "sector") == [(8,)]


def test_a_requeued_request_is_not_unfinished(ctffs, tmp_path):
    order = "insert", "issue", "requeue", "issue", "complete", "issue"
    write(tmp_path, *(request(what, 8, 8, 4) for what in order))
    found = columns(ctffs, tmp_path, "profile/spans", "table", "count", "unfinished")
    assert found == [("block", 1, 1)]
    assert columns(ctffs, tmp_path, "time/..@3/spans/open/block", "time_ns") == [(2,)]
