"""The names of system calls that have only a number, and of errors. The traces are synthetic."""

import pytest

from support.fields import S32, S64, U64, Array, Struct
from support.script import Script, pick
from support.trace import Trace

PERF = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"
UNKNOWN = "syscall_entry_unknown", "syscall_exit_unknown"
COMPAT = tuple(f"compat_{name}" for name in UNKNOWN)
WIDE, NARROW = 0x7FFC12345678, 0xFFB12340


def write(directory, env, calls, declared=()):
    """A call is (its two classes, its number, its first arguments). Each fails with 110."""
    trace = Trace(uuid=None, env={"domain": "kernel"} | env, event_context=Struct(tid=S32))
    classes, events = {}, []
    for name in declared:
        trace.event_class(name)
    for entry, exit in {names for names, *_ in calls}:
        classes[entry] = trace.event_class(entry, Struct(id=S64, args=Array(U64, 6)))
        classes[exit] = trace.event_class(exit, Struct(id=S64, ret=S64))
    for (entry, exit), number, *args in calls:
        events.append(classes[entry](len(events), id=number, args=(args + [0] * 6)[:6]))
        events.append(classes[exit](len(events), id=number, ret=-110))
    for event in events:
        event.common = {"tid": 7}
    trace.stream("s").packet(events)
    return trace.write(directory)


def perf(directory, machine, *calls):
    env = {"tracer_name": "perf", "machine": machine}
    return write(directory, env, [(PERF, *call) for call in calls])


def names(ctffs, trace):
    return [row["name"] for row in ctffs.records(trace, "spans/syscalls.jsonl")]


@pytest.mark.parametrize(
    "machine, number, name, error",
    [
        ("x86_64", 0, "read", "ETIMEDOUT"),
        ("x86_64", 0x40000000, "syscall_1073741824", "ETIMEDOUT"),
        ("x86_64", 1000, "syscall_1000", "ETIMEDOUT"),
        ("i686", 3, "read", "ETIMEDOUT"),
        ("i686", 359, "socket", "ETIMEDOUT"),
        ("aarch64", 63, "read", "ETIMEDOUT"),
        ("armv7l", 322, "openat", "ETIMEDOUT"),
        ("armv8l", 3, "syscall_3", "ETIMEDOUT"),
        ("ppc64le", 286, "openat", "ETIMEDOUT"),
        ("s390x", 288, "openat", "ETIMEDOUT"),
        ("riscv64", 56, "openat", "ETIMEDOUT"),
        ("mips", 4003, "read", None),
        ("mips64", 5000, "read", None),
        ("mips64", 4003, "syscall_4003", None),
        ("parisc", 3, "read", None),
        ("sparc64", 3, "syscall_3", None),
        ("alpha", 3, "syscall_3", None),
        ("vax", 3, "syscall_3", "ETIMEDOUT"),
    ],
)
def test_by_the_machine(ctffs, tmp_path, machine, number, name, error):
    (row,) = ctffs.records(perf(tmp_path, machine, [number]), "spans/syscalls.jsonl")
    assert (row["name"], row["error"]) == (name, error)


def test_a_call_that_may_be_of_a_32_bit_program_keeps_its_number(ctffs, tmp_path):
    calls = [3, 1, NARROW, 64], [3, 1, NARROW, WIDE], [3, 1], [3, 0xFFFFFF9C], [3, 0, 0x804A000]
    wanted = ["syscall_3", "close", "close", "close", "syscall_3"]
    assert names(ctffs, perf(tmp_path / "64", "x86_64", *calls)) == wanted
    assert names(ctffs, perf(tmp_path / "32", "i686", calls[0])) == ["read"]
    profile = ctffs.rows(tmp_path / "64", "profile/spans.csv")
    assert {row["name"]: row["count"] for row in profile} == {"close": "3", "syscall_3": "2"}


def test_other_calls_of_its_program_show_that_a_call_is_of_32_bits(ctffs, tmp_path):
    """A shell runs a 32-bit program, whose first call is brk(0), and that runs a 64-bit one."""
    calls = [3, 1], [59, WIDE], [45], [1, 1], [11, NARROW], [12], [0, 3, WIDE]
    wanted = ["close", "execve", "syscall_45", "syscall_1", "syscall_11", "brk", "read"]
    assert names(ctffs, perf(tmp_path, "x86_64", *calls)) == wanted
    assert [row["syscall"] for row in ctffs.records(tmp_path, "spans/io.jsonl")] == ["read"]


def test_each_process_has_its_own_width_across_chapters(ctffs, tmp_path):
    script = Script("kernel", "pid tid")
    script.trace.env = {"domain": "kernel", "tracer_name": "perf", "machine": "x86_64"}
    entry = Struct(id=S64, args=Array(U64, 6))
    script.classes[PERF[0]] = script.trace.event_class(PERF[0], entry)
    for time, tid, first in (10, 101, 0), (20, 201, 0), (50, 100, NARROW), (60, 200, WIDE):
        script(time - 1, "sched:sched_switch", 0, prev_pid=0, prev_state=0, next_pid=tid)
        script(time, PERF[0], tid, id=7, args=[first] + [0] * 5)
        script(time + 1, "sched:sched_switch", tid, prev_pid=tid, prev_state=1, next_pid=0)
        script(time + 2, "sched:sched_switch", 0, prev_pid=0, prev_state=0, next_pid=tid)
        script(time + 3, PERF[1], tid, id=7, ret=0)
        script(time + 4, "sched:sched_switch", tid, prev_pid=tid, prev_state=1, next_pid=0)
        for _ in range(3):
            script(time + 4, "filler", tid, text="x" * 2**20)
    assert names(ctffs, script.write(tmp_path)) == ["syscall_7", "poll"] * 2
    blocks = pick(ctffs, tmp_path, "where/name:eq:blocked/spans/states", "tid syscall")
    assert blocks[:2] == [(101, "syscall_7"), (201, "poll")]
    assert b";syscall_7;" in ctffs.cat(tmp_path, "threads/101/profile/waits.folded")


@pytest.mark.parametrize(
    "release, declared, wanted",
    [
        ("6.1.0-18-amd64", [], ["close", "read"]),
        ("5.14.0-362.el9.aarch64", [], ["io_cancel", "read"]),
        ("4.19.0-6-686-pae", [], ["read", "syscall_3"]),
        ("4.15.0", ["syscall_entry_arch_prctl", "compat_syscall_entry_read"], ["close", "read"]),
        ("4.15.0", ["syscall_entry_arch_prctl"], ["syscall_3"] * 2),
        ("4.15.0-686", [], ["syscall_3"] * 2),
    ],
)
def test_lttng_tells_compat_calls(ctffs, tmp_path, release, declared, wanted):
    calls = [(UNKNOWN, 3, NARROW), (COMPAT, 3, NARROW)]
    assert names(ctffs, write(tmp_path, {"kernel_release": release}, calls, declared)) == wanted


def test_each_host_has_its_own_names(ctffs, tmp_path):
    perf(tmp_path / "a", "x86_64", [63])
    perf(tmp_path / "b", "aarch64", [63])
    assert names(ctffs, tmp_path) == ["uname", "read"]
