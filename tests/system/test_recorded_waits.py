"""Locks, leaks and the names of addresses, in a real program that says what is true of it."""

import json
import re
import shutil
import socket
from collections import Counter
from types import SimpleNamespace

import pytest

from support import tracers
from support.recipes import recipe
from support.run import babeltrace, records, tool
from support.script import Script, pick
from test_docs import WAITS, analyses_page

SOURCE = tracers.PROGRAMS / "contend.c"
HELPERS = "libc-wrapper", "pthread-wrapper", "cyg-profile"
EVENTS = "lttng_ust_libc:*,lttng_ust_pthread:*,lttng_ust_cyg_profile:*,lttng_ust_statedump:*"
CALLS, LEAKS = "spans/calls.jsonl", "profile/leaks.jsonl"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    with tracers.lttng(tmp_path_factory.mktemp("lttng")) as lttng:

        def run(source, contexts, *flags):
            directory = tmp_path_factory.mktemp("recorded").resolve()
            program, trace = directory / source.stem, directory / "trace"
            compiler = "cc" if source.suffix == ".c" else "g++"
            tool(compiler, "-g", "-pthread", *flags, "-o", program, source)
            lttng("create", "waits", "--output", trace)
            lttng("enable-channel", "-u", "--blocking-timeout=inf", "chan")
            lttng("enable-event", "-u", "-c", "chan", EVENTS)
            lttng("add-context", "-u", "-c", "chan", *(f"--type={c}" for c in contexts.split()))
            lttng("start")
            preload = ":".join(f"liblttng-ust-{helper}.so" for helper in HELPERS)
            truth = json.loads(lttng.run("env", f"LD_PRELOAD={preload}", program) or "{}")
            lttng("destroy")
            return SimpleNamespace(trace=trace, program=program, **truth)

        yield run


@pytest.fixture(scope="module")
def by_ip(record):
    return record(SOURCE, "vpid vtid procname ip")


@pytest.fixture(scope="module")
def by_calls(record):
    return record(SOURCE, "vpid vtid procname", "-finstrument-functions")


@pytest.fixture(params=["by_ip", "by_calls"])
def run(request):
    return request.getfixturevalue(request.param)


def test_a_contended_mutex_has_its_symbol_and_its_holder(ctffs, run):
    locks = ctffs.records(run.trace, "spans/locks.jsonl")
    own = [row for row in locks if row["name"] == "accounts"]
    assert Counter((row["tid"], row["site"], row["holder_tid"]) for row in own) == {
        (run.waiter, "wait_for_accounts", run.pid): run.waits,
        (run.pid, "hold_accounts", None): run.waits,
    }
    assert all(row["duration_ns"] >= 10**6 for row in own if row["holder_tid"])
    assert {(row["kind"], row["doubtful"]) for row in own} == {("mutex", False)}
    assert [row["site"] for row in locks if row["name"] == "table+0x8"] == ["main"]


def test_a_futex_of_a_kernel_trace_has_the_symbol_of_user_space(ctffs, by_ip, tmp_path):
    wait = ctffs.records(by_ip.trace, "where/name:eq:accounts/spans/locks.jsonl")[0]
    dump = ctffs.rows(by_ip.trace, "events/lttng_ust_statedump:bin_info.csv")
    (base,) = {int(row["baddr"]) for row in dump if row["path"] == str(by_ip.program)}
    offset = re.search(rb"(\w+) b accounts", tool("nm", by_ip.program))[1]
    shutil.copytree(by_ip.trace, tmp_path / "ust")
    kernel, time = Script("kernel", "tid"), wait["time_ns"]
    kernel.trace.env = kernel.trace.env | {"hostname": socket.gethostname()}
    ids = {"tid": by_ip.pid, "pid": by_ip.pid, "name": "contend"}
    kernel(time - 2, "lttng_statedump_process_state", by_ip.pid, **ids)
    kernel(time + 10**9, "syscall_entry_futex", by_ip.pid, uaddr=base + int(offset, 16), op=128)
    kernel(time + 10**9 + 1, "syscall_exit_futex", by_ip.pid, ret=0)
    kernel.write(tmp_path / "kernel")
    assert pick(ctffs, tmp_path, "where/kind:eq:futex/spans/locks", "name") == [("accounts",)]


def test_the_planted_leaks_are_found(ctffs, run):
    totals = Counter()
    for row in ctffs.records(run.trace, LEAKS):
        assert (row["pid"], row["process"], row["doubtful"]) == (run.pid, "contend", False)
        totals.update({(row["name"], "count"): row["count"], (row["name"], "bytes"): row["bytes"]})
    assert (totals["leak", "count"], totals["leak", "bytes"]) == (run.leaks, run.bytes)
    assert (totals["leak_aligned", "count"], totals["leak_aligned", "bytes"]) == (2, 500)
    assert totals["churn", "count"] == 0
    freed = ctffs.records(run.trace, "where/name:eq:churn/spans/allocations.jsonl")
    assert Counter(row["bytes"] for row in freed) == dict.fromkeys((32, 24, 5000), run.churned // 3)


def test_a_leak_has_the_line_that_asked(ctffs, by_ip):
    (row,) = (row for row in ctffs.records(by_ip.trace, LEAKS) if row["name"] == "leak")
    assert row["source"] == f"{SOURCE}:{by_ip.line}"


def test_the_recipes(ctffs, by_ip):
    with ctffs.mount(by_ip.trace) as mount:
        leaks = tool("sh", "-ec", recipe("What leaked?"), cwd=mount.path).decode()
        locks = tool("sh", "-ec", recipe("Which lock did threads wait for?"), cwd=mount.path)
    assert f",contend,leak,{SOURCE}:{by_ip.line},{by_ip.leaks},{by_ip.bytes},false\n" in leaks
    assert f",accounts,{by_ip.waiter},".encode() in locks


def test_the_examples_of_the_manual(ctffs, by_ip):
    examples = re.findall(r"^\$ ([^\n]*)\n(.*?)^\.Ed", analyses_page(*WAITS), re.M | re.S)
    assert len(examples) == 4
    with ctffs.mount(by_ip.trace) as mount:
        for command, shown in examples:
            # A thread that is preempted while it takes a free lock may have the longest wait.
            under = "where/site:eq:wait_for_accounts" if "locks" in command else ""
            output = tool("sh", "-c", command, cwd=mount / under).decode()
            assert re.sub(r"\d+", "0", output) == re.sub(r"\d+", "0", shown)


def test_new_is_credited_to_its_caller(ctffs, record):
    run = record(tracers.PROGRAMS / "new.cpp", "vpid vtid ip", "-finstrument-functions")
    leaks = {row["name"]: row["bytes"] for row in ctffs.records(run.trace, LEAKS)}
    assert (leaks["make_one()"], leaks["make_many()"]) == (1, 77)


def test_symbols_are_those_that_babeltrace_shows(ctffs, by_ip):
    symbols = ctffs.records(by_ip.trace, "info/symbols.jsonl")
    events = ctffs.rows(by_ip.trace, "events/lttng_ust_libc:malloc.csv")
    listed = [(row["pid"], row["address"]) for row in symbols]
    assert listed == sorted(set(listed))
    assert {(int(e["ctx_vpid"]), int(e["ctx_ip"])) for e in events} <= set(listed)
    text = tool("babeltrace2", "--debug-info", "--debug-info-full-path", by_ip.trace).decode()
    shown = re.findall(
        rf'ip = (\w+),.*bin = "{by_ip.program}\+\w+", func = "(.*?)", src = "(.*?)"', text
    )
    own = [row for row in symbols if row["binary"] == str(by_ip.program)]
    assert len(own) > 8
    assert {(int(ip, 0), function) for ip, function, _ in shown} == {
        (row["address"], f"{row['name']}+{row['offset']:#x}") for row in own
    }
    # Babeltrace has none in the middle of a line.
    sources = {(int(ip, 0), source) for ip, _, source in shown if source}
    assert sources and sources <= {(row["address"], row["source"]) for row in own}
    assert "symbols.csv" in ctffs.ls(by_ip.trace, "where/size:eq:24/info")
    assert ctffs.records(by_ip.trace, "where/size:eq:24/info/symbols.jsonl") == symbols


def test_symbols_of_call_sites_and_inlined_code(ctffs, by_calls, record):
    callers = {row["name"] for row in ctffs.records(by_calls.trace, "info/symbols.jsonl")}
    assert {"main", "waiter"} <= callers and "leak" not in callers
    run = record(SOURCE, "vpid ip", "-O2")
    lines = SOURCE.read_text().splitlines()
    rows = [row for row in ctffs.records(run.trace, LEAKS) if row["bytes"] == run.bytes]
    assert [
        (row["name"], lines[int(row["source"].split(":")[-1]) - 1].strip()) for row in rows
    ] == [("main", "leak();")]


@pytest.fixture(scope="module")
def cut(shared_ctffs, by_calls, tmp_path_factory):
    """From the first call of churn() on, long after the state dump."""
    calls = shared_ctffs.records(by_calls.trace, CALLS)
    start = min(row["time_ns"] for row in calls if row["name"] == "churn")
    path = tmp_path_factory.mktemp("cut") / "ctf"
    with shared_ctffs.mount(by_calls.trace) as mount:
        shutil.copytree(mount / f"time/@{start}../ctf", path)
    assert b"lttng_ust_statedump:bin_info" not in babeltrace(path)
    return path, [row["name"] for row in calls if row["time_ns"] >= start]


def test_maps_names_a_cut_and_shares_no_result_with_a_mount_without(ctffs, by_calls, cut):
    path, names = cut
    for options in None, f"maps={by_calls.trace}", None:
        with ctffs.mount(path, options) as mount:
            found = [row["name"] for row in mount.records(CALLS)]
            leaks = {row["name"] for row in mount.records(LEAKS)}
            locks = {row["name"] for row in mount.records("spans/locks.jsonl")}
            log = (mount / ".ctffs/log").read_text()
        if options:
            assert found == names and "leak" in leaks and "table+0x8" in locks
        else:
            assert len(found) == len(names) and all(name.startswith("0x") for name in found)
        assert log.count("lacks the state dump") == log.count("-o maps=TRACE") == (not options)


def test_maps_names_a_later_chunk_in_a_daemon(ctffs, record):
    run = record(tracers.PROGRAMS / "rotate.c", "vpid vtid", "-finstrument-functions")
    first, later = sorted((run.trace / "archives").iterdir(), key=lambda path: path.name[-1])
    point = ctffs.mount_point()
    ctffs.run("-o", f"maps={first}", later, point)
    assert [row["name"] for row in records((point / CALLS).read_bytes())] == ["after"]


def test_maps_of_itself_changes_nothing(ctffs, by_calls):
    with_maps = ctffs.cat(by_calls.trace, CALLS, options=f"maps={by_calls.trace}")
    assert with_maps == ctffs.cat(by_calls.trace, CALLS)


def test_maps_of_another_process_gives_no_names(ctffs, by_ip, cut):
    done = ctffs.run("cat", "-o", f"maps={by_ip.trace}", cut[0], CALLS)
    assert {row["name"][:2] for row in records(done.stdout)} == {"0x"}
    assert b"that of maps= is of another host, boot or process" in done.stderr


def test_maps_without_a_state_dump_is_refused(ctffs, cut, tmp_path):
    for maps, cause in (cut[0], "no lttng_ust_statedump:bin_info"), (tmp_path / "none", "No such"):
        errors = ctffs.run("ls", "-o", f"maps={maps}", cut[0], status=1).stderr.decode()
        assert "maps" in errors and str(maps) in errors and cause in errors
