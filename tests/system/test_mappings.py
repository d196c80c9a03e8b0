"""Which binary an address is in, and the edges of stacks.folded, on synthetic traces.

No binary exists, so a name is `binary+0xOFFSET`, or the address where the binary is not known.
"""

import itertools

import pytest

from support import samples
from support.fields import S32, Struct
from support.samples import user_space
from support.trace import Trace

A, B, NONE = "a+0x10", "b+0x10", "0x10010"


def names(ctffs, trace):
    return [call["name"] for call in ctffs.records(trace, "spans/calls.jsonl")]


CASES = {
    "no dump": ("call", [NONE]),
    "a late dump": ("call [ =a ] call", [A, A]),
    "two processes": ("[ =a ] 2: [ =b ] call 1: call 3: call", [B, A, NONE]),
    "an exec": ("[ =a ] call [ =b ] call [ ] call", [A, B, NONE]),
    "constructors": ("call +a call - call +b - call", [A, A, B, NONE]),
    "an unload is not recorded": ("+a call +b call", [NONE, B]),
    "destructors after dlclose": ("+a call close call +b call", [A, NONE, B]),
    "dlclose need not unload": ("+a close call", [A]),
    "a loss may hide a swap": ("+a call . lost . call", [A, NONE]),
    "a loss after a load that comes late": ("call . lost . +a call", [NONE, A]),
    "a dump after a loss": ("+a . lost . call [ =a ] call", [A, A]),
    "the program stays": ("[ =a ] 2: [ =b ] close 1: . lost . call", [A]),
    "a library stays if nothing loads": ("[ =a.so ] . lost . call", ["a.so+0x10"]),
    "a dumped library may be swapped": ("[ =a.so ] call . lost . call -", ["a.so+0x10", NONE]),
    "so in a process with the helper": ("[ =liblttng-ust-dl.so.1 ] . lost . call", [NONE]),
    "a loss where binaries change": ("+a call . lost . call - +b call", [A, NONE, B]),
    "a load may be lost": ("+a - . call . lost . call +b", [NONE, B]),
}


@pytest.mark.parametrize("script, expected", CASES.values(), ids=CASES)
def test_binary_of_an_address(ctffs, tmp_path, script, expected):
    assert names(ctffs, user_space(script).write(tmp_path)) == expected


def test_forks_and_execs_of_a_kernel_trace(ctffs, tmp_path):
    script = "[ =a ] fork 2: call exec call 1: call"
    times = dict(zip(script.split(), itertools.count(1000, 10)))
    kernel = Trace(env={"domain": "kernel", "hostname": "h"})
    ids = {"parent_tid": 1, "parent_pid": 1, "child_tid": 2, "child_pid": 2}
    fork = kernel.event_class("sched_process_fork", Struct(dict.fromkeys(ids, S32)))
    execute = kernel.event_class("sched_process_exec", Struct(tid=S32))
    kernel.stream("cpu0").packet([fork(times["fork"], ids), execute(times["exec"], tid=2)])
    samples.write_tree(tmp_path, {"kernel": kernel, "ust": user_space(script)})
    assert names(ctffs, tmp_path) == [A, NONE, A]


def test_unfinished_frames_count_until_their_threads_last_event(ctffs, tmp_path):
    trace = user_space("+a enter enter leave . close 2: enter . . close").write(tmp_path)
    assert ctffs.cat(trace, "profile/stacks.folded").decode().splitlines() == [
        f"p1;{A} 30",
        f"p1;{A};{A} 10",
        f"p2;{NONE} 30",
    ]
    inside = ctffs.cat(trace, "time/@1041..@1044/profile/stacks.folded")
    assert inside.decode() == f"p1;{A} 3\n"


def test_deep_stacks_are_cut_and_keep_their_time(ctffs, tmp_path):
    trace = user_space("enter " * 1030 + "close").write(tmp_path)
    lines = ctffs.cat(trace, "profile/stacks.folded").decode().splitlines()
    assert lines[-1] == ";".join(["p1", *[NONE] * 1024, "[deeper] 60"])
    assert sum(int(line.split()[1]) for line in lines) == 10300
