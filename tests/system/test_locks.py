"""spans/locks, on synthetic traces."""

import random

import pytest

from support.fields import S64, U64, Array, Struct
from support.script import Script, pick

LOCKS, US = "spans/locks", 1000
FUTEX_WAIT, FUTEX_WAKE, FUTEX_WAIT_BITSET_REALTIME = 128, 129, 393


class Program(Script):
    def ask(self, time, tid, mutex=0x70):
        self(time, "lttng_ust_pthread:pthread_mutex_lock_req", tid, mutex=mutex)

    def get(self, time, tid, mutex=0x70, status=0):
        self(time, "lttng_ust_pthread:pthread_mutex_lock_acq", tid, mutex=mutex, status=status)

    def lock(self, time, tid, mutex=0x70):
        self.ask(time, tid, mutex)
        self.get(time + 1, tid, mutex)

    def unlock(self, time, tid, mutex=0x70):
        self(time, "lttng_ust_pthread:pthread_mutex_unlock", tid, mutex=mutex, status=0)


def holders(ctffs, program, directory):
    return pick(ctffs, program.write(directory), LOCKS, "tid holder_tid")


def test_the_holder_is_who_had_it_when_the_wait_began(ctffs, tmp_path):
    program = Program()
    program.lock(1, 100)
    program.lock(5, 200)
    program.ask(10, 101)
    program.ask(11, 102)
    for time, leaves, gets in (20, 100, 101), (30, 101, 102):
        program.unlock(time, leaves)
        program.get(time + 1, gets)
    assert holders(ctffs, program, tmp_path) == [(100, None), (200, None), (101, 100), (102, 100)]


def test_an_unlock_that_is_recorded_late_misleads_no_later_wait(ctffs, tmp_path):
    program = Program()
    program.lock(1, 100)
    program.ask(10, 101)
    program.get(50 * US, 101)
    program.ask(51 * US, 102)
    program.unlock(52 * US, 100)
    program.unlock(60 * US, 101)
    program.get(61 * US, 102)
    assert holders(ctffs, program, tmp_path) == [(100, None), (101, 100), (102, 101)]


def test_a_thread_that_waits_on_a_condition_holds_nothing(ctffs, tmp_path):
    program = Program()
    program.lock(1, 100)
    program.lock(10, 101)
    program.unlock(20, 101)
    program.ask(30, 101)
    program.unlock(40, 102)  # which took it in pthread_cond_wait()
    program.get(41, 101)
    assert holders(ctffs, program, tmp_path) == [(100, None), (101, None), (101, 102)]


def test_the_provider_of_old_tracers(ctffs, tmp_path):
    program = Script()
    for time, tid, name in (1, 100, "lock_acq"), (2, 101, "lock_req"), (3, 100, "unlock"):
        program(time, f"ust_pthread:pthread_mutex_{name}", tid, mutex=0x70)
    program(4, "ust_pthread:pthread_mutex_lock_acq", 101, mutex=0x70)
    assert pick(ctffs, program.write(tmp_path), LOCKS, "duration_ns holder_tid") == [(2, 100)]


def test_recursion_and_trylock(ctffs, tmp_path):
    program = Program()
    for time, tid, status in (1, 100, 0), (2, 101, 16):
        program(time, "lttng_ust_pthread:pthread_mutex_trylock", tid, mutex=0x70, status=status)
    program.lock(3, 100)
    program.unlock(5, 100)
    program.ask(6, 101)
    assert holders(ctffs, program, tmp_path) == [(100, None)]
    assert pick(ctffs, tmp_path, "spans/open/locks", "tid holder_tid") == [(101, 100)]


def test_the_timeline_draws_waits(ctffs, viewer, tmp_path):
    program = Program()
    program.lock(1, 100)
    program.ask(5, 101)
    program.unlock(20, 100)
    program.get(21, 101)
    viewer.load(ctffs.cat(program.write(tmp_path), "profile/timeline.pftrace"))
    slices = sorted(viewer.select("name, ts, dur", "slice where category = 'locks'"))
    assert slices == [("0x70", 1, 1), ("0x70", 5, 16)]


def test_a_deadlock_is_two_open_rows(ctffs, tmp_path):
    program = Program()
    program.lock(1, 100, 0xA)
    program.lock(3, 101, 0xB)
    program.ask(5, 100, 0xB)
    program.ask(6, 101, 0xA)
    found = pick(ctffs, program.write(tmp_path), "spans/open/locks", "name tid holder_tid doubtful")
    assert found == [("0xb", 100, 101, False), ("0xa", 101, 100, False)]


def test_a_loss_costs_the_holder_or_puts_the_row_in_doubt(ctffs, tmp_path):
    program = Program()
    program.lock(1, 100)
    program.ask(3, 102, 0x80)
    program.lose(10)
    program.ask(20, 101)
    program.get(50 * US, 101)
    program.get(51 * US, 102, 0x80)
    found = pick(ctffs, program.write(tmp_path), LOCKS, "tid holder_tid doubtful")
    assert found[1:] == [(101, None, False), (102, None, True)]


def test_without_a_vpid_a_holder_is_doubtful(ctffs, tmp_path):
    program = Program(contexts="vtid")
    program.lock(1, 100)
    program.ask(5, 101)
    program.unlock(6, 100)
    program.get(7, 101)
    found = pick(ctffs, program.write(tmp_path), LOCKS, "holder_tid doubtful")
    assert found == [(None, False), (100, True)]


@pytest.mark.parametrize(
    "entry, leave",
    [
        ("syscall_entry_futex", "syscall_exit_futex"),
        ("compat_syscall_entry_futex_time64", "compat_syscall_exit_futex_time64"),
        ("sys_futex", "exit_syscall"),
        ("syscalls:sys_enter_futex", "syscalls:sys_exit_futex"),
    ],
)
def test_futex_waits(ctffs, tmp_path, entry, leave):
    kernel = Script("kernel", "pid tid")
    kernel(1, entry, 101, uaddr=0x70, op=FUTEX_WAIT)
    kernel(2, entry, 102, uaddr=0x70, op=FUTEX_WAIT_BITSET_REALTIME)
    for time, tid in (3, 200), (5, 100):
        kernel(time, entry, tid, uaddr=0x70, op=FUTEX_WAKE)
        kernel(time + 1, leave, tid, ret=1)
    kernel(8, leave, 101, ret=0)
    kernel(12, leave, 102, ret=-110)
    found = pick(ctffs, kernel.write(tmp_path), LOCKS, "name tid duration_ns kind holder_tid")
    assert found == [("0x70", 101, 7, "futex", 100), ("0x70", 102, 10, "futex", None)]


@pytest.mark.parametrize(
    "entry, between, leave",
    [
        ("syscall_entry_futex", "syscall_entry_getpid", "syscall_exit_futex"),
        ("syscall_entry_futex", "syscall_exit_getpid", "syscall_exit_futex"),
        ("syscall_entry_futex", "syscall_entry_unknown", "syscall_exit_futex"),
        ("sys_futex", "sys_getpid", "exit_syscall"),
        ("syscalls:sys_enter_futex", "syscalls:sys_enter_getpid", "syscalls:sys_exit_futex"),
    ],
)
def test_a_futex_wait_does_not_outlast_another_call(ctffs, tmp_path, entry, between, leave):
    kernel = Script("kernel", "pid tid")
    for time, tid in (1, 101), (2, 102):
        kernel(time, entry, tid, uaddr=0x70, op=FUTEX_WAIT)
    kernel(5, between, 101, id=39, ret=0)
    for time, tid in (8, 101), (9, 102):
        kernel(time, leave, tid, ret=0)
    trace = kernel.write(tmp_path)
    assert pick(ctffs, trace, LOCKS, "tid doubtful") == [(102, False)]
    for table in "locks", "syscalls":
        found = pick(ctffs, trace, f"time/..@4/spans/open/{table}", "tid doubtful")
        assert found == [(101, True), (102, False)]


@pytest.mark.parametrize("number, count", [(202, 1), (39, 0)])
def test_perf_may_record_a_futex_call_by_its_number_too(ctffs, tmp_path, number, count):
    perf = Script("kernel", "pid tid")
    perf.trace.env = {"domain": "kernel", "tracer_name": "perf", "machine": "x86_64"}
    perf(1, "syscalls:sys_enter_futex", 101, uaddr=0x70, op=FUTEX_WAIT)
    perf(2, "raw_syscalls:sys_enter", 101, id=number)
    perf(3, "raw_syscalls:sys_exit", 101, id=number, ret=0)
    perf(4, "syscalls:sys_exit_futex", 101, ret=0)
    assert len(pick(ctffs, perf.write(tmp_path), LOCKS, "tid")) == count


@pytest.mark.parametrize("machine, futex", [("x86_64", 202), ("aarch64", 98), ("armv7l", 422)])
def test_perf_may_record_futex_calls_only_by_number(ctffs, tmp_path, machine, futex):
    perf = Script("kernel", "pid tid")
    perf.trace.env = {"domain": "kernel", "tracer_name": "perf", "machine": machine}
    entry, leave, other, lock = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", 39, 1 << 40
    perf.classes[entry] = perf.trace.event_class(entry, Struct(id=S64, args=Array(U64, 6)))

    def enter(time, tid, operation, number=futex):
        perf(time, entry, tid, id=number, args=[lock, operation, 0, 0, 0, 0])

    for tid in 101, 102, 103:
        enter(tid - 100, tid, FUTEX_WAIT)
    enter(4, 104, FUTEX_WAIT, other)
    enter(5, 100, FUTEX_WAKE)
    perf(6, leave, 104, id=other, ret=0)
    perf(7, leave, 102, id=other, ret=0)
    perf(8, leave, 101, id=futex, ret=0)
    enter(9, 103, FUTEX_WAIT)
    perf(10, leave, 102, id=futex, ret=0)
    perf(11, leave, 103, id=futex, ret=-110)
    found = pick(ctffs, perf.write(tmp_path), LOCKS, "name tid duration_ns holder_tid doubtful")
    assert found == [(hex(lock), 101, 7, 100, False), (hex(lock), 103, 2, None, False)]


def test_a_futex_within_a_mutex_is_not_counted_again(ctffs, tmp_path):
    kernel, program = Script("kernel", "pid tid"), Program()
    kernel(1, "lttng_statedump_process_state", 101, tid=101, pid=100, name="worker")
    program.ask(2, 101)
    for time, address in (3, 0x70), (10, 0x90):
        kernel(time, "syscall_entry_futex", 101, uaddr=address, op=FUTEX_WAIT)
        kernel(time + 2, "syscall_exit_futex", 101, ret=0)
    program.get(6, 101)
    kernel.write(tmp_path / "kernel")
    program.write(tmp_path / "ust")
    assert pick(ctffs, tmp_path, LOCKS, "name kind") == [("0x70", "mutex"), ("0x90", "futex")]


def test_zephyr(ctffs, tmp_path):
    zephyr, times = Script("zephyr", ""), iter(range(1, 99))
    steps = [
        (1, "lock_enter", "lock_exit"),
        (2, "unlock_enter", "lock_enter"),  # only the owner may unlock
        (3, "lock_enter"),
        (1, "unlock_enter"),
        (2, "lock_exit"),
    ]
    for thread, *names in steps:
        zephyr(next(times), "thread_switched_in", thread_id=thread, name="t")
        for name in names:
            zephyr(next(times), f"mutex_{name}", id=0x2000, ret=0)
        zephyr(next(times), "thread_switched_out", thread_id=thread, name="t")
    trace = zephyr.write(tmp_path)
    found = pick(ctffs, trace, LOCKS, "name tid duration_ns holder_tid doubtful")
    assert found == [("0x2000", 1, 1, None, False), ("0x2000", 2, 9, 1, False)]
    assert pick(ctffs, trace, "spans/open/locks", "tid holder_tid") == [(3, 2)]


def test_a_trace_without_locks_is_told_what_to_enable(ctffs, tmp_path):
    script = Script()
    script(1, "other", 100, n=1)
    done = ctffs.run("cat", script.write(tmp_path), f"{LOCKS}.csv", status=1)
    assert b"liblttng-ust-pthread-wrapper.so" in done.stderr


def test_waits_across_chapters(ctffs, tmp_path):
    program, rng, truth = Program(), random.Random(1), []
    queues, asked = {mutex: [] for mutex in (1, 2, 3)}, {}
    for time in range(10, 6000, 10):
        mutex, tid = rng.choice(list(queues)), rng.randrange(100, 108)
        queue = queues[mutex]
        if not any(tid in other for other in queues.values()):
            program.ask(time, tid, mutex)
            asked[tid] = time, queue[0] if queue else None
            queue.append(tid)
            gets = len(queue) == 1
        elif gets := bool(queue):
            program.unlock(time, queue.pop(0), mutex)
        if gets and queue:
            program.get(time + 1, queue[0], mutex)
            truth.append((queue[0], time + 1 - asked[queue[0]][0], asked[queue[0]][1]))
        program(time + 2, "ballast", 100, text="x" * 30_000)
        program.flush()
    with ctffs.mount(program.write(tmp_path / "trace")) as mount:
        found = mount.records(f"{LOCKS}.jsonl")
        assert mount.status()["chapters replayed"] >= 3
    assert [(row["tid"], row["duration_ns"], row["holder_tid"]) for row in found] == truth
