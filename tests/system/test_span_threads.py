"""Who did it: the thread, process and CPU of a row, on synthetic traces of a few events."""

import pytest

from support.event_lines import KERNEL, PERF, UST, pick, switch, write

ENTER, LEAVE = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"


def test_a_vtid_serves_a_kernel_trace_without_switches(ctffs, tmp_path):
    script = """
        1 0 syscall_entry_read .vtid=5 .pid_ns=11 fd=1
        2 0 syscall_entry_read .vtid=6 .pid_ns=11 fd=2
        3 0 syscall_entry_read .vtid=5 .pid_ns=22 fd=3
        7 1 syscall_exit_read .vtid=5 .pid_ns=11 ret=1
        9 0 syscall_exit_read .vtid=6 .pid_ns=11 ret=2
        20 1 syscall_exit_read .vtid=5 .pid_ns=22 ret=3
    """
    trace = write(tmp_path, KERNEL, script)
    found = pick(ctffs, trace, "spans/syscalls", "tid duration_ns ret doubtful")
    assert found == [(5, 6, 1, False), (6, 7, 2, False), (5, 17, 3, False)]
    found = pick(ctffs, trace, "profile/threads", "vtid pid_ns cpu_ns")
    assert sorted(found) == [(5, 11, None), (5, 22, None), (6, 11, None)]


def test_a_vtid_is_not_a_host_thread_that_ran_elsewhere(ctffs, tmp_path):
    kernel = [switch(1, 0, 0, 0, 7), switch(2, 1, 0, 0, 900), switch(50, 0, 7, 1, 0)]
    write(tmp_path / "kernel", KERNEL, "\n".join([*kernel, switch(51, 1, 900, 1, 0)]))
    write(tmp_path / "ust", UST, f"10 1 {ENTER} .vtid=7 addr=1\n20 1 {LEAVE} .vtid=7 addr=1")
    assert pick(ctffs, tmp_path, "spans/calls", "tid doubtful") == [(900, False)]
    assert pick(ctffs, tmp_path, "threads/7/spans/calls", "tid") == []


def test_binaries_belong_to_the_process_in_its_namespace(ctffs, tmp_path):
    """Each container has a process 1, and only one of them has a thread 2."""
    a, b, second = ".vpid=1 .vtid=1", ".vpid=1 .vtid=1", ".vpid=1 .vtid=2"
    kernel = [switch(1, 0, 0, 0, 100), switch(2, 1, 0, 0, 200), switch(40, 1, 200, 1, 201)]
    kernel += [
        f"{3 + n} 0 lttng_statedump_process_state tid={tid} pid={pid} name=t{tid}"
        for n, (tid, pid) in enumerate([(100, 100), (200, 200), (201, 200)])
    ]
    kernel += [switch(90, 0, 100, 1, 0), switch(91, 1, 201, 1, 0)]
    write(tmp_path / "kernel", KERNEL, "\n".join(kernel))
    script = f"""
        10 0 lttng_ust_lib:load {a} baddr=0x1000 memsz=0x1000 path=/none/a
        11 1 lttng_ust_lib:load {b} baddr=0x1000 memsz=0x1000 path=/none/b
        20 0 {ENTER} {a} addr=0x1010
        21 1 {ENTER} {b} addr=0x1010
        30 0 {LEAVE} {a} addr=0x1010
        31 1 {LEAVE} {b} addr=0x1010
        50 1 {ENTER} {second} addr=0x1010
        60 1 {LEAVE} {second} addr=0x1010
    """
    write(tmp_path / "ust", UST, script)
    assert pick(ctffs, tmp_path, "spans/calls", "name tid pid doubtful") == [
        ("a+0x10", 100, 100, False),
        ("b+0x10", 200, 200, False),
        ("b+0x10", 201, 200, False),
    ]


def test_a_context_tells_the_cpu(ctffs, tmp_path):
    """With buffers for each channel, one stream has all CPUs."""
    lines = [(1, 0, 0, 5), (2, 1, 0, 6), (10, 0, 5, 0), (20, 1, 6, 0)]
    script = [f"{switch(time, 0, old, 1, new)} .cpu_id={cpu}" for time, cpu, old, new in lines]
    script[2:2] = ["3 0 syscall_entry_read .cpu_id=0", "4 0 syscall_exit_read .cpu_id=0 ret=0"]
    trace = write(tmp_path, KERNEL, "\n".join(script), has_cpu_id=False)
    found = pick(ctffs, trace, "spans/running", "tid cpu duration_ns doubtful")
    assert found == [(5, 0, 9, False), (6, 1, 18, False)]
    assert pick(ctffs, trace, "spans/syscalls", "tid doubtful") == [(5, False)]


def test_zephyrs_payload_tells_the_cpu(ctffs, tmp_path):
    script = """
        1 0 thread_switched_in thread_id=16 name=a cpu_id=0
        2 0 thread_switched_in thread_id=32 name=b cpu_id=1
        5 0 thread_switched_out thread_id=16 name=a cpu_id=0
        6 0 thread_switched_in thread_id=48 name=c cpu_id=0
        9 0 thread_switched_out thread_id=32 name=b cpu_id=1
        10 0 thread_switched_in thread_id=16 name=a cpu_id=1
    """
    trace = write(tmp_path, {}, script, has_cpu_id=False)
    found = pick(ctffs, trace, "spans/running", "name cpu duration_ns doubtful")
    assert found == [("a", 0, 4, False), ("b", 1, 7, False)]


def test_an_exec_from_a_second_thread_is_one_call_in_perf(ctffs, tmp_path):
    script = """
        1 0 syscalls:sys_enter_futex perf_tid=10 perf_pid=10
        2 1 syscalls:sys_enter_execveat perf_tid=11 perf_pid=10
        8 1 sched:sched_process_exec perf_tid=10 perf_pid=10 filename=/bin/ls pid=10 old_pid=11
        9 1 syscalls:sys_exit_execve perf_tid=10 perf_pid=10 ret=0
    """
    trace = write(tmp_path, PERF, script)
    found = pick(ctffs, trace, "spans/syscalls", "name tid comm duration_ns doubtful")
    assert found == [("execveat", 10, "ls", 7, False)]
    assert pick(ctffs, trace, "spans/open/syscalls", "name") == []


@pytest.mark.parametrize(
    "first, name",
    [
        ("lttng_ust_statedump:procname .vpid=5 .vtid=6 .procname=app-ust procname=app", "app"),
        ("lttng_ust_statedump:start .vpid=5 .vtid=6 .procname=app-ust", "pool-1"),
    ],
)
def test_the_tracers_own_thread_names_no_process(ctffs, tmp_path, first, name):
    trace = write(tmp_path, UST, f"1 0 {first}\n2 0 work .vpid=5 .vtid=7 .procname=pool-1")
    assert set(pick(ctffs, trace, "profile/threads", "process")) == {(name,)}
    assert len(ctffs.records(trace, f"processes/{name}.jsonl")) == 2


@pytest.mark.parametrize(
    "entry, leave, reason",
    [
        ("irq_handler_entry irq=9 name=acpi", "irq_handler_exit irq=9", "interrupt"),
        ("irq_softirq_entry vec=3", "irq_softirq_exit vec=3", "network"),
        ("timer_hrtimer_expire_entry", "timer_hrtimer_expire_exit", "timer"),
        ("x86_irq_vectors_local_timer_entry", "x86_irq_vectors_local_timer_exit", "timer"),
    ],
)
def test_a_wake_from_an_interrupt_has_no_waker(ctffs, tmp_path, entry, leave, reason):
    script = f"""
        {switch(1, 0, 0, 0, 5)}
        2 0 {entry}
        3 0 sched_waking tid=6 comm=t6
        4 0 {leave}
        5 0 sched_waking tid=7 comm=t7
        {switch(6, 0, 5, 1, 6)}
        {switch(7, 0, 6, 1, 7)}
    """
    found = pick(ctffs, write(tmp_path, KERNEL, script), "spans/wakeups", "tid waker_tid reason")
    assert found == [(6, None, reason), (7, 5, "thread")]


def test_two_channels_record_one_switch(ctffs, tmp_path):
    switches = [(10, 0, 5), (20, 5, 6), (30, 6, 5), (40, 5, 6), (50, 6, 0)]
    lines = [
        switch(time + delay, stream, old, 1, new)
        for time, old, new in switches
        for delay, stream in enumerate(["0", "0b"])
    ]
    trace = write(tmp_path, KERNEL, "\n".join(lines))
    found = pick(ctffs, trace, "spans/running", "tid duration_ns doubtful")
    assert found == [(5, 10, False), (6, 10, False)] * 2
    found = pick(ctffs, trace, "profile/threads", "tid cpu_ns switches")
    assert sorted(found) == [(5, 20, 2), (6, 20, 2)]


@pytest.mark.parametrize(
    "middle",
    [["out", "out"], ["out", "idle", "out"], ["out", "in", "out"]],
    ids=["twice", "no-other-comes", "comes-back"],
)
def test_a_zephyr_thread_runs_until_another_does(ctffs, tmp_path, middle):
    lines = ["1 0 thread_switched_in thread_id=16 name=a"]
    for time, word in enumerate(middle, 10 - len(middle) + 1):
        event = "idle" if word == "idle" else f"thread_switched_{word} thread_id=16 name=a"
        lines.append(f"{time} 0 {event}")
    lines += ["11 0 thread_switched_in thread_id=32 name=b", "15 0 idle"]
    trace = write(tmp_path, {}, "\n".join(lines), has_cpu_id=False)
    found = pick(ctffs, trace, "spans/running", "name duration_ns doubtful")
    assert found == ([("a", 7, False), ("a", 1, False)] if "in" in middle else [("a", 9, False)])


def test_time_between_switches_that_disagree_is_nobodys(ctffs, tmp_path):
    """As after `perf record` without -a, which has only the switches that take the program off."""
    lines = [switch(10 * n, 0, 5, 1, 100 + n) for n in range(1, 5)]
    trace = write(tmp_path, KERNEL, "\n".join([*lines, "60 0 tick"]))
    assert set(pick(ctffs, trace, "profile/threads", "cpu_ns")) == {(0,)}
    assert set(pick(ctffs, trace, "spans/running", "doubtful")) <= {(True,)}
    assert set(pick(ctffs, trace, "spans/open/running", "doubtful")) <= {(True,)}


def test_a_thread_that_exits_during_a_loss_is_still_one(ctffs, tmp_path):
    script = f"""
        {switch(10, 0, 0, 0, 5)}
        20 0 sched_process_exit tid=5
        25 0 lost
        28 0 lost
        {switch(30, 0, 5, 16, 0)}
    """
    trace = write(tmp_path, KERNEL, script)
    assert pick(ctffs, trace, "profile/threads", "tid cpu_ns") == [(5, 12)]


def test_a_name_that_a_loss_may_have_changed_is_absent(ctffs, tmp_path):
    script = """
        1 0 sched_process_exec .tid=5 tid=5 filename=/bin/sh
        2 0 syscall_entry_read .tid=5
        3 0 syscall_exit_read .tid=5 ret=0
        5 0 tick .tid=5
        10 0 lost
        11 0 syscall_entry_read .tid=5
        12 0 syscall_exit_read .tid=5 ret=0
    """
    found = pick(ctffs, write(tmp_path, KERNEL, script), "spans/syscalls", "comm pid doubtful")
    assert found == [("sh", 5, False), (None, None, False)]


def test_user_space_does_not_keep_a_name_that_the_kernel_lost(ctffs, tmp_path):
    write(tmp_path / "kernel", KERNEL, f"{switch(1, 0, 0, 0, 5)}\n5 0 tick\n10 0 lost\n30 1 tick")
    times = {2: ENTER, 3: LEAVE, 20: ENTER, 21: LEAVE}
    script = "\n".join(f"{time} 0 {name} .vtid=5 addr=1" for time, name in times.items())
    write(tmp_path / "ust", UST, script)
    assert pick(ctffs, tmp_path, "spans/calls", "comm") == [("t5",), (None,)]


def test_a_second_state_dump_may_be_an_exec(ctffs, tmp_path):
    """Without the kernel's events. The first dump comes late when tracing starts mid-run."""
    entry, leave = (
        f"lttng_ust_cyg_profile:func_{side} .vpid=5 .vtid=5" for side in ("entry", "exit")
    )
    dump = "lttng_ust_statedump:start .vpid=5 .vtid=6"
    script = f"""
        10 0 {entry} addr=16
        20 0 {dump}
        30 0 {entry} addr=32
        40 0 {leave} addr=32
        50 0 {dump}
        60 0 {entry} addr=16
        70 0 {entry} addr=48
        80 0 {leave} addr=48
        90 0 {leave} addr=16
    """
    trace = write(tmp_path, UST, script)
    found = pick(ctffs, trace, "spans/calls", "name duration_ns depth")
    assert found == [("0x20", 10, 1), ("0x30", 10, None), ("0x10", 30, None)]
    assert ("0x10", 30) in pick(ctffs, trace, "profile/spans", "name total_ns")
    stacks = ctffs.cat(trace, "profile/stacks.folded").decode().splitlines()
    sure = [line.split(";", 1)[1] for line in stacks if "[doubtful]" not in line]
    assert sure == ["0x10 20", "0x10;0x20 10"]
