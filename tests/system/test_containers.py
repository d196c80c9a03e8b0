"""Threads in PID namespaces, execs from second threads, and threads that no event tells."""

import os

import pytest

from support import tracers
from support.containers import HOST_NAMESPACE, SETUPS, ContainerRecording
from support.machine import CALLBACKS
from support.run import tool
from test_docs import CALLS, analyses_page, examples

SEEDS = range(int(os.environ.get("CTFFS_SEEDS", 2)))
THREADS = "profile/threads.jsonl"


def test_the_simulation_has_the_hard_cases():
    recording = ContainerRecording("pid_ns", 1)
    threads = {span.thread for span, _ in recording.spans("calls")}
    assert len({(t.vtid, t.main.vtid, t.comm) for t in threads}) < len(threads)
    assert any(t.tid >= 300 and t.vtid != t.tid for t in threads)
    assert any(span.begin.thread.tid != row["tid"] for span, row in recording.spans("syscalls"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("setup", SETUPS)
def test_every_row_has_the_hosts_ids(ctffs, tmp_path, setup, seed):
    recording = ContainerRecording(setup, seed).write(tmp_path)
    for table in recording.tables:
        assert ctffs.records(recording, f"spans/{table}.jsonl") == recording.rows(table), table
    columns = "tid", "pid", "comm", "events", "cpu_ns"
    active = [row for row in ctffs.records(recording, THREADS) if row["events"] or row["cpu_ns"]]
    found = [tuple(map(row.get, columns)) for row in active]
    lives = recording.lives().items()
    want = [(t.tid, t.pid, t.comm, own["events"], own["cpu_ns"]) for t, own in lives]
    assert sorted(found) == sorted(want)


@pytest.mark.parametrize("setup", ["pid_ns", "no-pid_ns", "old-dump"])
def test_the_profile_has_the_ids_in_the_namespace(ctffs, tmp_path, setup):
    recording = ContainerRecording(setup).write(tmp_path)
    found = [
        (r["tid"], r["vtid"], r["vpid"], r["pid_ns"]) for r in ctffs.records(recording, THREADS)
    ]
    want = [
        (t.tid, t.vtid, t.main.vtid, None if setup == "old-dump" else t.container.namespace)
        for t in recording.lives()
    ]
    assert sorted(found) == sorted(want)
    assert setup == "old-dump" or HOST_NAMESPACE in {row[3] for row in found}


def test_a_process_is_picked_by_the_hosts_pid(ctffs, tmp_path):
    recording = ContainerRecording("no-pid_ns").write(tmp_path)
    for pid in 1, 100, 200:
        want = [row for row in recording.rows("calls") if row["pid"] == pid]
        assert ctffs.records(recording, f"processes/{pid}/spans/calls.jsonl") == want != []


@pytest.mark.parametrize("seed", SEEDS)
def test_without_switches_the_state_dump_and_forks_tell(ctffs, tmp_path, seed):
    recording = ContainerRecording("no-switches", seed).write(tmp_path)
    for table in "calls", CALLBACKS:
        assert ctffs.records(recording, f"spans/{table}.jsonl") == recording.rows(table), table
    assert {row["cpu_ns"] for row in ctffs.records(recording, THREADS)} == {None}


def test_without_a_kernel_trace_namespaces_still_keep_threads_apart(ctffs, tmp_path):
    recording = ContainerRecording("no-kernel", steps=300).write(tmp_path)
    columns = "time_ns", "duration_ns", "doubtful", "self_ns"
    found = [
        (row["tid"], row["pid"], *map(row.get, columns))
        for row in ctffs.records(recording, "spans/calls.jsonl")
    ]
    assert found == [
        (span.thread.vtid, span.thread.main.vtid, *map(row.get, columns))
        for span, row in recording.spans("calls")
    ]


@pytest.mark.parametrize("setup", ["unknown-threads", "only-processes"])
def test_what_was_paired_without_a_thread_is_doubtful(ctffs, tmp_path, setup):
    recording = ContainerRecording(setup).write(tmp_path)
    for table in recording.tables:
        found = ctffs.records(recording, f"spans/{table}.jsonl")
        assert {(row["tid"], row["doubtful"]) for row in found} == {(None, True)}, table
    for row in ctffs.records(recording, "profile/spans.jsonl"):
        if row["table"] in recording.tables:
            assert (row["count"], row["total_ns"], row["max_ns"]) == (0, 0, None), row
    stacks = ctffs.cat(recording, "profile/stacks.folded").splitlines()
    assert {line.split(b";")[1] for line in stacks} == {b"[doubtful]"}


# Recorded for real


@pytest.fixture(scope="module")
def lttng(tmp_path_factory):
    with tracers.lttng(tmp_path_factory.mktemp("lttng")) as client:
        for name in "one", "two":
            source = tracers.PROGRAMS / "turns.c"
            flags = "-finstrument-functions", "-no-pie", f"-DWORK=work_{name}"
            tool("cc", *flags, "-o", client.home / name, source)
        yield client


def record_containers(lttng, directory, contexts, *channel_options):
    """Each program is process 1 of its container, and at the same addresses as the other."""
    lttng("create", "containers", "--output", directory / "trace")
    lttng("enable-channel", "-u", "--subbuf-size=16k", *channel_options, "chan")
    lttng("enable-event", "-u", "-c", "chan", "lttng_ust_cyg_profile*,lttng_ust_statedump:*")
    lttng("add-context", "-u", "-c", "chan", *(f"--type={name}" for name in contexts.split()))
    lttng("start")
    start = "unshare --pid --fork --mount-proc env LD_PRELOAD=liblttng-ust-cyg-profile.so"
    script = (
        f'mkfifo "$1" && exec 3<>"$1" && echo >&3 && {start} "$2/one" <&3 | {start} "$2/two" >&3'
    )
    lttng.run("sh", "-c", script, "sh", directory / "fifo", lttng.home)
    lttng("destroy")
    return directory / "trace"


@pytest.mark.parametrize(
    "contexts, options",
    [("vpid vtid procname pid_ns", []), ("vpid vtid procname", ["--buffers-pid"])],
    ids=["pid_ns", "buffers-pid"],
)
def test_real_containers_are_two_threads(ctffs, lttng, tmp_path, contexts, options):
    trace = record_containers(lttng, tmp_path, contexts, *options)
    calls = ctffs.records(trace, "spans/calls.jsonl")
    assert {(row["tid"], row["pid"], row["doubtful"]) for row in calls} == {(1, 1, False)}
    for name in "one", "two":
        own = [(row["name"], row["depth"]) for row in calls if row["comm"] == name]
        assert own == [(f"work_{name}", 1)] * 5 + [("main", 0)]
    lines = ctffs.cat(trace, "profile/stacks.folded").decode().splitlines()
    stacks = ["one;main", "one;main;work_one", "two;main", "two;main;work_two"]
    assert [line.split()[0] for line in lines] == stacks
    mains = [row for row in ctffs.records(trace, THREADS) if row["vtid"] == 1]
    assert sorted(row["process"] for row in mains) == ["one", "two"]
    assert options or len({row["pid_ns"] for row in mains} - {None}) == 2


def test_the_manuals_examples_of_calls(ctffs, lttng, tmp_path):
    found = examples(analyses_page(*CALLS))
    with ctffs.mount(record_containers(lttng, tmp_path, "vpid vtid procname pid_ns")) as mount:
        outputs = [tool("sh", "-c", command, cwd=mount.path).decode() for command, _ in found]
    assert [output.splitlines() for output in outputs] == [shown for _, shown in found] != []


def test_real_containers_that_cannot_be_told_apart_are_doubtful(ctffs, lttng, tmp_path):
    trace = record_containers(lttng, tmp_path, "vpid vtid procname")
    assert {row["doubtful"] for row in ctffs.records(trace, "spans/calls.jsonl")} == {True}
