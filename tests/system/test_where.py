"""where/TEST with every operator, alone and nested."""

import errno
import itertools

import pytest

from support import expect
from support.fields import S64, U8, U32, U64, Bool, Float, Int, Optional, String, Struct
from support.trace import Trace

FIRST = 1457113582795430575
COMMS = ["bash", "bashful", "sh", "a,b", "a/b", "k:1", "", "=x", "é", "5%", "a*", "two\nlines"]
STATES = {"RUN": 0, "WAIT": (1, 2)}
TOP = 2**64 - 1

# Each test, with what it means. A missing key is an event without the column, which fails.
TESTS = {
    "n:eq:8": lambda r: r["n"] == 8,
    "n:ne:8": lambda r: r["n"] != 8,
    "n:lt:10": lambda r: r["n"] < 10,
    "n:le:10": lambda r: r["n"] <= 10,
    "n:gt:99": lambda r: r["n"] > 99,
    "n:ge:99": lambda r: r["n"] >= 99,
    "n:eq:1,20,0x21": lambda r: r["n"] in (1, 20, 33),
    "n:ne:1,2,3": lambda r: r["n"] not in (1, 2, 3),
    "n:gt:-1": lambda r: r["n"] > -1,
    "n:lt:0x100000001": lambda r: r["n"] < 2**32 + 1,
    "n:glob:1?": lambda r: 10 <= r["n"] <= 19,
    "ret:lt:0": lambda r: r["ret"] < 0,
    "ret:eq:-2": lambda r: r["ret"] == -2,
    "ret:ne:-2": lambda r: r["ret"] != -2,
    "ret:ge:-1": lambda r: r["ret"] >= -1,
    f"ret:lt:{TOP}": lambda r: r["ret"] < TOP,
    "address:eq:0xFFFFFFFFFFFFFFFB": lambda r: r["address"] == TOP - 4,
    f"address:gt:{TOP - 10}": lambda r: r["address"] > TOP - 10,
    "ratio:eq:0.25": lambda r: r["ratio"] == 0.25,
    "ratio:lt:2": lambda r: r["ratio"] < 2,
    "ratio:ge:1e1": lambda r: r["ratio"] >= 10,
    "tenth:eq:0.1": lambda r: r["tenth"] == 0.1,
    "comm:eq:bash": lambda r: r["comm"] == "bash",
    "comm:ne:bash": lambda r: r["comm"] != "bash",
    "comm:eq:bash,sh": lambda r: r["comm"] in ("bash", "sh"),
    "comm:ne:bash,sh": lambda r: r["comm"] not in ("bash", "sh"),
    "comm:lt:bashful": lambda r: r["comm"] < "bashful",
    "comm:ge:sh": lambda r: r["comm"] >= "sh",
    "comm:eq:a%2Cb": lambda r: r["comm"] == "a,b",
    "comm:eq:a%2fb": lambda r: r["comm"] == "a/b",
    "comm:eq:k:1": lambda r: r["comm"] == "k:1",
    "comm:eq:": lambda r: r["comm"] == "",
    "comm:eq:%3Dx": lambda r: r["comm"] == "=x",
    "comm:eq:é": lambda r: r["comm"] == "é",
    "comm:eq:5%25": lambda r: r["comm"] == "5%",
    "comm:eq:a*": lambda r: r["comm"] == "a*",
    "comm:eq:two%0Alines": lambda r: r["comm"] == "two\nlines",
    "comm:glob:bash*": lambda r: r["comm"].startswith("bash"),
    "comm:glob:*sh": lambda r: r["comm"].endswith("sh"),
    "comm:glob:a?b,s[a-h]": lambda r: r["comm"] in ("a,b", "a/b", "sh"),
    "state:eq:2": lambda r: r["state"] == 2,
    "state_label:eq:WAIT": lambda r: r["state"] in (1, 2),
    "state_label:glob:R*": lambda r: r["state"] == 0,
    "inner.depth:le:1": lambda r: r["inner"]["depth"] <= 1,
    "has:eq:true": lambda r: r["has"],
    "extra:ne:4": lambda r: r["extra"] not in (4, None),
    "payload_stream:eq:1": lambda r: r["payload_stream"] == 1,
    "pkt_cpu:eq:1": lambda r: r["pkt_cpu"] == 1,
    "ctx_tid:gt:3": lambda r: r["ctx_tid"] > 3,
    "event:eq:ros2:run": lambda r: r["event"] == "ros2:run",
    "event:ne:exit_read": lambda r: r["event"] != "exit_read",
    "event:glob:exit_*": lambda r: r["event"].startswith("exit_"),
    "stream:eq:cpu1": lambda r: r["stream"] == "cpu1",
    "stream:glob:cpu[02]": lambda r: r["stream"] != "cpu1",
    "rel_ns:lt:50": lambda r: r["time_ns"] - FIRST < 50,
    "rel_ns:lt:0.05us": lambda r: r["time_ns"] - FIRST < 50,
    "rel_ns:le:1.5 µs": lambda r: r["time_ns"] - FIRST <= 1500,
    "rel_ns:eq:1US,0.00000002s,1us30ns": lambda r: r["time_ns"] - FIRST in (1000, 20, 1030),
    "rel_ns:gt:49.5ns": lambda r: r["time_ns"] - FIRST >= 50,
    "rel_ns:le:49.5ns": lambda r: r["time_ns"] - FIRST < 50,
    "rel_ns:eq:49.5ns,60ns": lambda r: r["time_ns"] - FIRST == 60,
    # A double is too coarse for this one.
    "time_ns:gt:1457113582.7954306445s": lambda r: r["time_ns"] >= FIRST + 70,
    "lag_ns:lt:-1.5ms": lambda r: r["lag_ns"] < -1_500_000,
    "lag_ns:gt:-1.4999995ms": lambda r: r["lag_ns"] > -1_500_000,
    f"time_ns:gt:{FIRST + 70}": lambda r: r["time_ns"] > FIRST + 70,
}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    trace = Trace(2, packet_context=Struct(cpu=U8), event_context=Struct(tid=U8))
    result = Struct(n=U32, ret=S64, address=U64, ratio=Float(64), tenth=Float(32), lag_ns=S64)
    task = Struct(
        n=U8,
        comm=String(),
        state=Int(8, labels=STATES),
        inner=Struct(depth=U8),
        has=Bool(8),
        extra=Optional(U8, "has"),
        stream=U8,
    )
    exits = [trace.event_class(name, result) for name in ("exit_read", "exit_write")]
    run, mark = trace.event_class("ros2:run", task), trace.event_class("mark")

    def event(n):
        time, k = FIRST + 10 * n, n // 4
        if n % 4 < 2:
            values = {"ret": k % 5 - 2, "address": TOP - n, "ratio": n / 4, "tenth": k % 3 / 10}
            made = exits[n % 4](time, values, n=n, lag_ns=(k - 9) * 500_000)
        elif n % 4 == 2:
            values = {"comm": COMMS[k % len(COMMS)], "state": k % 4, "inner": {"depth": k % 3}}
            made = run(time, values, n=n, has=k % 2 == 0, extra=None if k % 2 else k, stream=k % 2)
        else:
            zeros = dict.fromkeys(("ret", "address", "ratio", "tenth", "lag_ns"), 0)
            made = mark(time) if k % 2 else exits[0](time, zeros, n=n)
        made.common = {"tid": n % 7}
        return made

    events = [event(n) for n in range(200)]
    for cpu in range(3):
        trace.stream(f"cpu{cpu}").fill(events[cpu::3], 9, cpu=cpu)
    return trace.write(tmp_path_factory.mktemp("trace"))


@pytest.fixture(scope="module")
def mount(shared_ctffs, trace):
    with shared_ctffs.mount(trace) as mount:
        yield mount


def passes(event, test):
    row = {"payload_stream" if k == "stream" else k: v for k, v in event.payload.items()}
    row |= {"time_ns": event.time_ns, "stream": event.stream.name, "event": event.cls.name}
    row |= {"pkt_cpu": event.packet.values["cpu"], "ctx_tid": event.common["tid"]}
    try:
        return TESTS[test](row)
    except KeyError:
        return False


@pytest.mark.parametrize("test", TESTS)
def test_filter(mount, trace, test):
    events = [event for event in trace.events() if passes(event, test)]
    assert 0 < len(events) < len(trace.events())
    for ext in expect.FORMATS:
        expect.check(mount.read(f"where/{test}/all/events.{ext}"), ext, events, FIRST)


@pytest.mark.parametrize(
    "test",
    [
        "n",
        "n:eq",
        "n=1",
        ":eq:1",
        "n::1",
        "n:is:1",
        "nope:eq:1",
        "n:eq:seven",
        "n:lt:1,2",
        "n:eq:",
        "n:gt:1us",
        "rel_ns:gt:1parsec",
        "rel_ns:gt:1us1ms",
    ],
)
def test_malformed_filter(mount, test):
    assert mount.errno(f"where/{test}/all/events.txt") == errno.EINVAL
    assert test.encode() in (mount / ".ctffs/log").read_bytes()


def test_unknown_column_without_fuse(ctffs, trace):
    done = ctffs.run("cat", trace, "where/nope:eq:1/all/events.csv", status=1)
    assert b"nope" in done.stderr and not done.stdout


def test_no_match_leaves_the_header(mount):
    header = expect.lines(mount.read("events/exit_read.csv"))[0]
    assert mount.read("where/comm:eq:bash/events/exit_read.csv") == header
    assert mount.read("where/comm:eq:zsh/all/events.txt") == b""
    assert mount.read("where/n:lt:5/where/n:gt:5/all/events.txt") == b""
    assert mount.list("where/comm:eq:zsh/events") == []


def test_listing_has_the_classes_that_pass(mount):
    names = {name.rpartition(".")[0] for name in mount.list("where/ret:lt:0/events")}
    assert names == {"exit_read", "exit_write"}
    assert mount.list("where/ret:lt:0/where") == []


def test_nesting_in_any_order(mount, trace):
    tests = ["event:glob:exit_*", "ret:lt:0"]
    events = [
        event
        for event in trace.events()[30:170]
        if event.stream.name == "cpu1" and all(passes(event, test) for test in tests)
    ]
    reads = [event for event in events if event.cls.name == "exit_read"]
    assert 0 < len(reads) < len(events)
    steps = [*(f"where/{test}" for test in tests), "time/300ns..1700ns", "streams/cpu1"]
    for order in itertools.permutations(steps):
        path = "/".join(order)
        expect.check(mount.read(f"{path}/all/events.jsonl"), "jsonl", events, FIRST)
        expect.check(mount.read(f"{path}/events/exit_read.csv"), "csv", reads, FIRST, True)


def test_many_filters_then_an_old_one(mount, trace):
    """The state of unused filters is dropped, which an open file must not notice."""
    with (mount / "where/n:ge:100/all/events.txt").open("rb") as old:
        for n in range(300):
            count = sum(event.payload.get("n") == n for event in trace.events())
            assert mount.read(f"where/n:eq:{n}/all/events.txt").count(b"\n") == count
        events = [event for event in trace.events() if event.payload.get("n", 0) >= 100]
        expect.check(old.read(), "txt", events)


def test_filter_on_a_large_trace(ctffs, large):
    with ctffs.mount(large) as mount:
        failed = mount.read("where/event:glob:syscall_exit_*/where/ret:lt:0/all/events.txt")
        assert failed.count(b"\n") == large.answers["failed_syscalls"]
        header, *rows = expect.lines(mount.read("events/sched_switch.csv"))
        want = [header, *(row for row in rows if row.split(b",")[-3] == b"bash")]
        assert len(want) > 100
        expect.same_lines(mount.read("where/next_comm:eq:bash/events/sched_switch.csv"), want)
