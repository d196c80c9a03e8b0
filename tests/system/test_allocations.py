"""spans/allocations and profile/leaks, on synthetic traces."""

import random
from collections import Counter

import pytest

from support.script import Script, pick

BLOCKS, LEAKS = "spans/allocations", "profile/leaks"


class Program(Script):
    def __init__(self, contexts="vpid vtid"):
        super().__init__("ust", contexts)
        self.declare("lttng_ust_libc:free", ptr=0)

    def malloc(self, time, tid, ptr, size):
        self(time, "lttng_ust_libc:malloc", tid, size=size, ptr=ptr)

    def realloc(self, time, tid, old, ptr, size):
        self(time, "lttng_ust_libc:realloc", tid, in_ptr=old, size=size, ptr=ptr)

    def free(self, time, tid, ptr):
        self(time, "lttng_ust_libc:free", tid, ptr=ptr)

    def call(self, time, tid, side, address):
        self(time, f"lttng_ust_cyg_profile:func_{side}", tid, addr=address)


def test_each_form_and_each_failure(ctffs, tmp_path):
    program = Program()
    program(1, "lttng_ust_libc:calloc", 100, nmemb=3, size=5, ptr=0x10)
    program(2, "lttng_ust_libc:memalign", 100, alignment=16, size=1, ptr=0x20)
    for time, ptr, result in (3, 0x30, 0), (4, 0x40, 12):
        program(time, "lttng_ust_libc:posix_memalign", 100, out_ptr=ptr, size=2, result=result)
    program.malloc(5, 100, 0, 9)
    program.realloc(6, 100, 0, 0x50, 4)
    program.realloc(7, 100, 0x10, 0, 2**40)
    program.realloc(8, 100, 0x20, 0, 0)
    program.realloc(9, 101, 0x30, 0x30, 8)
    program.free(10, 100, 0)
    program.free(11, 200, 0x50)
    trace = program.write(tmp_path)
    assert pick(ctffs, trace, BLOCKS, "address bytes duration_ns") == [(0x20, 1, 6), (0x30, 2, 6)]
    still_open = pick(ctffs, trace, "spans/open/allocations", "address bytes tid")
    assert still_open == [(0x10, 15, 100), (0x50, 4, 100), (0x30, 8, 101)]
    assert pick(ctffs, trace, LEAKS, "pid count bytes doubtful") == [(100, 3, 27, False)]
    assert pick(ctffs, trace, f"threads/101/{LEAKS}", "bytes") == [(8,)]


@pytest.mark.parametrize("then", ["keeps", "frees", "moves"])
def test_another_thread_gets_an_address_before_its_realloc_is_recorded(ctffs, tmp_path, then):
    program = Program()
    program.malloc(1, 100, 0x10, 1)
    program.malloc(2, 101, 0x10, 20)
    if then == "frees":
        program.free(4, 101, 0x10)
    elif then == "moves":
        program.realloc(4, 101, 0x10, 0x30, 4000)
    program.realloc(6, 100, 0x10, 0x20, 300)
    trace = program.write(tmp_path)
    ended = [(20, 2, False)] * (then != "keeps") + [(1, 5, False)]
    assert pick(ctffs, trace, BLOCKS, "bytes duration_ns doubtful") == ended
    left = {"keeps": 320, "frees": 300, "moves": 4300}[then]
    assert pick(ctffs, trace, LEAKS, "bytes doubtful") == [(left, False)]


def test_a_block_whose_address_is_given_again_is_no_leak(ctffs, tmp_path):
    program = Program()
    for time, size in (1, 1), (2, 20), (3, 300):
        program.malloc(time, 100, 0x10, size)
    program.realloc(2 * 10**9, 101, 0x10, 0x20, 4000)
    trace = program.write(tmp_path)
    assert pick(ctffs, trace, BLOCKS, "bytes") == [(300,)]
    assert pick(ctffs, trace, LEAKS, "bytes") == [(4000,)]


def test_what_a_loss_may_have_freed_is_doubtful(ctffs, tmp_path):
    program = Program()
    for n in 1, 2, 3:
        program.malloc(n, 100, 16 * n, n)
    program.lose(10)
    program.free(11, 100, 16)
    program.malloc(12, 100, 32, 50)
    trace = program.write(tmp_path)
    assert pick(ctffs, trace, BLOCKS, "bytes doubtful") == [(1, True)]
    assert pick(ctffs, trace, LEAKS, "bytes doubtful") == [(50, False), (3, True)]


def test_the_innermost_call_asks(ctffs, tmp_path):
    program = Program()
    for time, tid, address in (1, 100, 0xA), (2, 100, 0xB), (3, 100, 0xC), (4, 101, 0xD):
        program.call(time, tid, "entry", address)
    program.malloc(5, 100, 0x10, 4)
    program.call(6, 100, "exit", 0xB)
    program.malloc(7, 100, 0x20, 3)
    program.malloc(8, 102, 0x30, 2)
    program.lose(10)
    program.malloc(11, 101, 0x40, 1)
    found = pick(ctffs, program.write(tmp_path), f"time/..@9/{LEAKS}", "name bytes")
    assert found == [("0xc", 4), ("0xa", 3), (None, 2)]
    assert pick(ctffs, tmp_path, f"threads/101/{LEAKS}", "name doubtful") == [("0xd", True)]


def test_without_a_vpid_only_one_thread_is_sure_of_its_process(ctffs, tmp_path):
    program = Program("vtid")
    for n in 1, 2, 3:
        program.malloc(n, 100, 16 * n, n)
    program.free(4, 100, 16)
    program.free(5, 101, 32)
    trace = program.write(tmp_path)
    assert pick(ctffs, trace, BLOCKS, "bytes doubtful") == [(1, False), (2, True)]
    assert pick(ctffs, trace, LEAKS, "pid bytes doubtful") == [(None, 3, True)]


def switch(kernel, time, old, new, state=1):
    kernel(time, "sched_switch", prev_tid=old, prev_state=state, next_tid=new)


@pytest.mark.parametrize("contexts", ["vpid vtid", ""])
@pytest.mark.parametrize("ending", ["death", "exec"])
def test_a_process_that_ends_leaves_nothing_open(ctffs, viewer, tmp_path, contexts, ending):
    kernel, program = Script("kernel", ""), Program(contexts)
    for tid in 100, 200:
        kernel(1, "lttng_statedump_process_state", tid=tid, pid=tid, name=f"p{tid}")
    switch(kernel, 2, 0, 200)
    program.malloc(3, 200, 16, 500)
    switch(kernel, 4, 200, 100)
    for n in range(1, 6):
        program.malloc(10 + n, 100, 16 * n, n)
    for time, n in (20, 3), (21, 5), (22, 1):
        program.free(time, 100, 16 * n)
    if ending == "exec":
        kernel(30, "sched_process_exec", filename="/bin/p100", tid=100)
    switch(kernel, 31, 100, 200, 16 if ending == "death" else 1)
    switch(kernel, 40, 200, 0)
    program.flush(40)
    kernel.write(tmp_path / "kernel")
    program.write(tmp_path / "ust")
    columns, other = "pid process count bytes doubtful", (200, "p200", 1, 500, False)
    assert pick(ctffs, tmp_path, LEAKS, columns) == [other]
    earlier = pick(ctffs, tmp_path, f"time/..@25/{LEAKS}", columns)
    assert earlier == [other, (100, "p100", 2, 6, False)]
    for window, values in ("", [1, 3, 6, 10, 15, 12, 7, 6, 0]), ("time/@23../", [6, 0]):
        viewer.load(ctffs.cat(tmp_path, f"{window}profile/timeline.pftrace"))
        graph = "counter c join counter_track t on t.id = track_id where name glob 'heap of p100 *'"
        found = viewer.select("ts, cast(value as int)", graph)
        assert [value for _, value in sorted(found)] == values
        assert not viewer.select("name", "slice where category = 'allocations'")


def test_leaks_is_refused_without_its_events(ctffs, tmp_path):
    script = Script()
    script(1, "other", 100, n=1)
    assert "leaks.csv" not in ctffs.ls(script.write(tmp_path), "profile")
    done = ctffs.run("cat", tmp_path, f"{LEAKS}.csv", status=1)
    assert b"liblttng-ust-libc-wrapper.so" in done.stderr


def test_blocks_and_windows_across_chapters(ctffs, tmp_path):
    """With a kernel trace, whose last event ends one of the two processes."""
    kernel, program, rng = Script("kernel", ""), Program(), random.Random(1)
    for tid in 100, 200:
        kernel(1, "lttng_statedump_process_state", tid=tid, pid=tid, name="p")
    live, ended, sums = {}, [], {}
    for time in range(10, 6000, 10):
        pid, ptr, size = rng.choice((100, 200)), 16 * rng.randrange(1, 90), rng.randrange(999)
        if (pid, ptr) in live:
            began, size = live.pop((pid, ptr))
            ended.append((pid, size, time - began))
            program.free(time, pid, ptr)
        else:
            live[pid, ptr] = time, size
            program.malloc(time, pid, ptr, size)
        sums[time] = Counter()
        for (owner, _), (_, size) in live.items():
            sums[time][owner] += size
        program(time + 1, "ballast", 100, text="x" * 30_000)
        program.flush()
    kernel(7000, "sched_process_free", tid=200)
    kernel.write(tmp_path / "trace/kernel")
    program.write(tmp_path / "trace/ust")
    with ctffs.mount(tmp_path / "trace") as mount:
        found = mount.records(f"{BLOCKS}.jsonl")
        assert mount.status()["chapters replayed"] >= 3
        assert [(row["pid"], row["bytes"], row["duration_ns"]) for row in found] == ended
        for time in 500, 3000, 5990:
            leaks = mount.records(f"time/..@{time + 1}/{LEAKS}.jsonl")
            assert [(row["pid"], row["bytes"]) for row in leaks] == sums[time].most_common()
        assert [row["bytes"] for row in mount.records(f"{LEAKS}.jsonl")] == [sums[5990][100]]
