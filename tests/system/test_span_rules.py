"""The rules of pairing, each on a synthetic trace of a few events."""

from support.recording import struct_of
from support.trace import Trace


def write(directory, env=None, **streams):
    """An event is (time, class name, payload). A context may come before the payload."""
    events = [event for stream in streams.values() for event in stream]
    context = events[0][2] if len(events[0]) == 4 else None
    trace = Trace(env=env or {}, event_context=context and struct_of(context))
    payloads = {name: payload for _, name, *_, payload in events}
    classes = {name: trace.event_class(name, struct_of(p)) for name, p in payloads.items()}
    for stream, own in streams.items():
        made = [classes[name](time, payload) for time, name, *_, payload in own]
        for event, (_, _, *common, _) in zip(made, own):
            event.common = common[0] if common else event.common
        trace.stream(stream).packet(made)
    return trace.write(directory)


def pick(ctffs, trace, table, columns):
    found = ctffs.records(trace, f"spans/{table}.jsonl")
    return [tuple(row[name] for name in columns.split()) for row in found]


def test_the_pairs_that_names_suggest(ctffs, tmp_path):
    pairs = {
        "job_start..job_stop": "job",
        "gc:BEGIN..gc:END": "gc",
        "drawEnter..drawLeave": "draw",
        "lock_entry..lock_exit": "lock",
    }
    unpaired = ["restart", "reend", "start_x", "end_x", "a_begin", "b_end"]
    covered = ["syscall_entry_exit", "irq_handler_entry", "irq_handler_exit"]
    names = [name for pair in pairs for name in pair.split("..")] + unpaired + covered
    trace = write(tmp_path, s=[(time, name, {"n": 1}) for time, name in enumerate(names)])
    listed = [name.removesuffix(".csv") for name in ctffs.ls(trace, "spans") if ".csv" in name]
    assert sorted(listed) == sorted([*pairs, "interrupts"])
    for pair, name in (pairs | {"restart..reend": "restart..reend", "start_x..end_x": "x"}).items():
        assert pick(ctffs, trace, pair, "name duration_ns") == [(name, 1)]


def test_without_threads_each_stream_pairs_its_own(ctffs, tmp_path):
    a = [(1, "end", {"n": 0}), (2, "begin", {"n": 1}), (4, "begin", {"n": 2})]
    a += [(6, "end", {"n": 3}), (9, "end", {"n": 4})]
    b = [(5, "begin", {"n": 5}), (8, "end", {"n": 6}), (10, "begin", {"n": 7})]
    trace = write(tmp_path, a=a, b=b)
    found = pick(ctffs, trace, "begin..end", "stream n end_n duration_ns tid doubtful")
    assert found == [
        ("a", 2, 3, 2, None, False),
        ("b", 5, 6, 3, None, False),
        ("a", 1, 4, 7, None, False),
    ]
    (row,) = ctffs.rows(trace, "profile/spans.csv")
    assert (row["count"], row["total_ns"], row["unfinished"]) == ("3", "12", "2")


def test_one_class_gives_its_periods(ctffs, tmp_path):
    trace = write(tmp_path, s=[(time, "tick", {"n": time}) for time in (1, 4, 9)])
    assert pick(ctffs, trace, "tick..tick", "n end_n duration_ns") == [(1, 4, 3), (4, 9, 5)]


def test_by_other_columns_across_traces(ctffs, tmp_path):
    sent = [(time, "send", {"id": n, "to": to}) for time, n, to in [(1, 7, "x"), (2, 7, "y")]]
    got = [(5, "receive", {"seq": 7, "to": "x"}), (6, "receive", {"seq": 8, "to": "y"})]
    write(tmp_path / "a", s=sent)
    write(tmp_path / "b", s=got)
    columns = "stream to end_to duration_ns"
    assert pick(ctffs, tmp_path, "by/id:seq/send..receive", columns) == [("b/s", "y", "x", 3)]
    assert pick(ctffs, tmp_path, "by/id:seq,to/send..receive", columns) == [("b/s", "x", "x", 4)]
    assert pick(ctffs, tmp_path, "send..receive", columns) == []
    done = ctffs.run("cat", tmp_path, "spans/by/id/send..receive.csv", status=(1, 2))
    assert b"receive has no column `id`" in done.stderr


def test_by_compares_values_and_not_types(ctffs, tmp_path):
    """`n` is signed, and `sector` is not."""
    begins = [(time, "a", {"n": n}) for time, n in enumerate([0, 7, -1])]
    ends = [(3 + time, "b", {"sector": n}) for time, n in enumerate([0, 7, 2**64 - 1, 1])]
    trace = write(tmp_path, s=begins + ends)
    assert pick(ctffs, trace, "by/n:sector/a..b", "n end_sector") == [(0, 0), (7, 7)]


def test_numbered_system_calls_of_early_lttng(ctffs, tmp_path):
    events = [
        (1, "sys_enter", {"tid": 5}, {"id": 3}),
        (2, "sys_enter", {"tid": 6}, {"id": 60}),
        (3, "sys_enter", {"tid": 6}, {"id": 4}),
        (7, "sys_exit", {"tid": 5}, {"id": 3, "ret": -2}),
        (9, "sys_exit", {"tid": 6}, {"id": 4, "ret": 8}),
        (10, "sys_exit", {"tid": 6}, {"id": 4, "ret": 9}),
    ]
    trace = write(tmp_path, {"domain": "kernel"}, s=events)
    found = pick(ctffs, trace, "syscalls", "name tid duration_ns ret")
    assert found == [("syscall_3", 5, 6, -2), ("syscall_4", 6, 6, 8)]


def test_an_exec_tells_the_process(ctffs, tmp_path):
    """The forks of old LTTng do not."""
    events = [
        (1, "sched_process_fork", {"tid": 5}, {"parent_tid": 5, "child_tid": 6}),
        (2, "work", {"tid": 6}, {}),
        (3, "sched_process_exec", {"tid": 6}, {"filename": "/bin/ssh", "pid": 6}),
    ]
    trace = write(tmp_path, {"domain": "kernel"}, s=events)
    for process in "6", "ssh":
        assert [r["rel_ns"] for r in ctffs.records(trace, f"processes/{process}.jsonl")] == [1, 2]


def test_fast_function_exits_name_no_frame(ctffs, tmp_path):
    entry, leave = (f"lttng_ust_cyg_profile_fast:func_{side}" for side in ("entry", "exit"))
    events = [
        (1, entry, {"vtid": 5}, {"addr": 0x10}),
        (2, entry, {"vtid": 5}, {"addr": 0x20}),
        (3, entry, {"vtid": 6}, {"addr": 0x30}),
        (6, leave, {"vtid": 5}, {}),
        (11, leave, {"vtid": 5}, {}),
    ]
    trace = write(tmp_path, {"domain": "ust"}, s=events)
    found = pick(ctffs, trace, "calls", "name tid duration_ns depth self_ns")
    assert found == [("0x20", 5, 4, 1, 4), ("0x10", 5, 10, 0, 6)]
