"""What belongs together, and what is left open, on synthetic traces of a few events."""

import pytest

from support.event_lines import KERNEL, PERF, UST, pick, switch, write
from support.network import Host, Network

ENTER, LEAVE = "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit"


@pytest.mark.parametrize(
    "env, entry, leave, is_row",
    [
        (KERNEL, "syscall_entry_read", "syscall_exit_write", False),
        (KERNEL, "syscall_entry_read", "syscall_exit_readv", False),
        (KERNEL, "syscall_entry_unknown id=400", "syscall_exit_unknown id=401", False),
        (KERNEL, "syscall_entry_unknown id=400", "syscall_exit_read", False),
        (KERNEL, "syscall_entry_execve", "compat_syscall_exit_restart_syscall", True),
        (KERNEL, "compat_syscall_entry_execveat", "syscall_exit_execve", True),
        (PERF, "raw_syscalls:sys_enter id=0", "raw_syscalls:sys_exit id=1", False),
        (PERF, "raw_syscalls:sys_enter id=15", "raw_syscalls:sys_exit id=-1", True),
    ],
)
def test_which_exit_ends_a_system_call(ctffs, tmp_path, env, entry, leave, is_row):
    trace = write(tmp_path, env, f"1 0 {entry} .tid=5\n4 0 {leave} .tid=5 ret=0")
    assert pick(ctffs, trace, "spans/syscalls", "duration_ns") == [(3,)] * is_row
    assert pick(ctffs, trace, "spans/open/syscalls", "name") == []


@pytest.mark.parametrize(
    "result, error",
    [(-2, "ENOENT"), (-512, "ERESTARTSYS"), (0, None), (2, None), (-4096, None), (-(2**47), None)],
)
def test_the_error_of_a_system_call(ctffs, tmp_path, result, error):
    script = f"1 0 syscall_entry_mmap .tid=5\n2 0 syscall_exit_mmap .tid=5 ret={result}"
    assert pick(ctffs, write(tmp_path, KERNEL, script), "spans/syscalls", "error") == [(error,)]


def test_an_end_closes_the_beginning_that_agrees(ctffs, tmp_path):
    script = """
        1 0 job_start .vtid=5 id=1 queue=a size=10
        2 0 job_start .vtid=5 id=1 queue=b size=20
        3 0 job_start .vtid=5 id=2 queue=a size=30
        4 0 job_start .vtid=5 id=3 queue=a size=40
        5 0 job_start .vtid=6 id=1 queue=a size=50
        6 0 job_end .vtid=5 queue=a id=1 status=0
        7 0 job_end .vtid=5 queue=z id=9 status=0
        8 0 job_end .vtid=5 queue=b id=1 status=0
    """
    trace = write(tmp_path, UST, script)
    assert pick(ctffs, trace, "spans/job_start..job_end", "size") == [(10,), (40,), (20,)]
    found = pick(ctffs, trace, "spans/open/job_start..job_end", "size tid duration_ns")
    assert found == [(30, 5, 5), (50, 6, 3)]


def test_by_prefers_the_thread_then_the_process_then_the_host(ctffs, tmp_path):
    begins = ["1 0 ask .vpid=1 .vtid=1", "2 0 ask .vpid=1 .vtid=1", "3 0 ask .vpid=1 .vtid=2"]
    begins += ["4 0 ask .vpid=7 .vtid=7"]
    ends = [f"{time} 0 reply .vpid=1 .vtid=1" for time in range(10, 15)]
    write(tmp_path / "a", UST | {"hostname": "a"}, "\n".join(f"{x} id=0" for x in begins + ends))
    write(tmp_path / "b", UST | {"hostname": "b"}, "5 0 ask .vpid=1 .vtid=1 id=0")
    found = pick(ctffs, tmp_path, "spans/by/id/ask..reply", "time_ns")
    assert found == [(2,), (1,), (3,), (4,), (5,)]


@pytest.mark.parametrize(
    "offset, options, is_doubtful", [(0, None, False), (10**8, None, True), (10**8, "sync", False)]
)
def test_by_doubts_hosts_whose_clocks_disagree(ctffs, tmp_path, offset, options, is_doubtful):
    trace = Network(Host("a"), Host("b", offset)).talk("a", "b").write(tmp_path)
    found = ctffs.records(trace, "spans/by/true/mark..mark.jsonl", options=options)
    assert [row["doubtful"] for row in found] == [is_doubtful] * len(Network.MARKS)


@pytest.mark.parametrize(
    "env, prefix", [(KERNEL, "x86_irq_vectors_"), (PERF, "irq_vectors:")], ids=["lttng", "perf"]
)
def test_a_vector_is_a_hard_interrupt(ctffs, tmp_path, env, prefix):
    script = f"""
        1 0 {prefix}local_timer_entry vector=236
        2 1 {prefix}call_function_single_entry vector=251
        5 0 {prefix}local_timer_exit vector=236
        9 1 {prefix}call_function_single_exit vector=251
    """
    trace = write(tmp_path, env, script)
    assert pick(ctffs, trace, "spans/interrupts", "name kind number cpu duration_ns") == [
        ("local_timer", "hard", 236, 0, 4),
        ("call_function_single", "hard", 251, 1, 7),
    ]
    assert not [name for name in ctffs.ls(trace, "spans") if ".." in name]


OLD_LTTNG = {"tracer_major": 2, "tracer_minor": 10, "tracer_patchlevel": 8}
NEW_LTTNG = {"tracer_major": 2, "tracer_minor": 13, "tracer_patchlevel": 0}
DEATHS = [
    ({"kernel_release": "5.15.0"} | NEW_LTTNG, 16, True),
    ({"kernel_release": "5.15.0"} | NEW_LTTNG, 32, True),
    ({"kernel_release": "5.15.0"} | NEW_LTTNG, 64, False),
    ({"kernel_release": "5.15.0"} | NEW_LTTNG, 128, False),
    ({"kernel_release": "4.15.0"} | OLD_LTTNG, 128, True),
    ({"kernel_release": "3.10.0"} | OLD_LTTNG, 64, True),
]


def leaving(directory, env, state):
    script = f"""
        {switch(1, 0, 0, 0, 5)}
        2 0 lock_begin
        3 0 syscall_entry_exit_group
        {switch(4, 0, 5, state, 6)}
        5 0 lock_end
        6 0 syscall_exit_read ret=0
        {switch(9, 0, 6, 1, 0)}
    """
    return write(directory, KERNEL | env, script)


@pytest.mark.parametrize("env, state, dies", DEATHS)
def test_a_dead_thread_has_nothing_open(ctffs, tmp_path, env, state, dies):
    trace = leaving(tmp_path, env, state)
    for table in "syscalls", "lock_begin..lock_end":
        assert pick(ctffs, trace, f"time/..@4/spans/open/{table}", "tid") == [(5,)]
        assert pick(ctffs, trace, f"spans/open/{table}", "tid") == [(5,)] * (not dies)


@pytest.mark.parametrize("env, state, dies", DEATHS)
def test_the_timeline_shows_a_dead_thread_as_dead(ctffs, viewer, tmp_path, env, state, dies):
    viewer.load(ctffs.cat(leaving(tmp_path, env, state), "profile/timeline.pftrace"))
    found = viewer.select("end_state", "sched join thread using (utid) where tid = 5")
    assert found == [("X" if dies else {64: "P", 128: "I"}[state],)]


def test_names_that_end_in_a_version_suggest_pairs(ctffs, tmp_path):
    names = ["DotNETRuntime:GCStart_V2", "DotNETRuntime:GCEnd_V1", "load_begin", "load_end_v3"]
    names += ["md5_start", "md4_end", "start_V", "end_V"]
    trace = write(tmp_path, {}, "\n".join(f"{n} 0 {name}" for n, name in enumerate(names)))
    assert sorted(pick(ctffs, trace, "profile/spans", "table name count")) == [
        ("DotNETRuntime:GCStart_V2..DotNETRuntime:GCEnd_V1", "DotNETRuntime:GC", 1),
        ("load_begin..load_end_v3", "load", 1),
    ]


def calls(directory, words):
    """`+1` enters the function at 0x1 and `-1` leaves it. Words are 10 ns apart."""

    def event(word):
        name = {"+": ENTER, "-": LEAVE}.get(word[0])
        return (
            f"{name} .vtid=5 .procname=p addr={word[1:]}" if name else f"{word} .vtid=5 .procname=p"
        )

    lines = (f"{10 * n} 0 {event(word)}" for n, word in enumerate(words.split(), 1))
    return write(directory, UST, "\n".join(lines))


def test_recursion_adds_nothing_to_the_total(ctffs, tmp_path):
    trace = calls(tmp_path, "+1 +2 +1 +1 -1 -1 -2 -1 +1 -1")
    found = pick(ctffs, trace, "profile/spans", "name count total_ns self_ns max_ns")
    assert found == [("0x1", 4, 80, 60, 70), ("0x2", 1, 50, 20, 50)]


def test_doubtful_rows_are_only_counted(ctffs, tmp_path):
    trace = calls(tmp_path, "+1 -1 +1 +2 -2 . . lost +2 -2 -1 +1 -1")
    assert pick(ctffs, trace, "spans/calls", "name duration_ns depth doubtful") == [
        ("0x1", 10, 0, False),
        ("0x2", 10, 1, False),
        ("0x2", 10, None, False),
        ("0x1", 80, 0, True),
        ("0x1", 10, None, False),
    ]
    columns = "count doubtful total_ns self_ns max_ns p99_ns"
    assert pick(ctffs, trace, "profile/spans", columns) == [
        (2, 1, 20, 20, 10, 10),
        (2, 0, 20, 20, 10, 10),
    ]
    assert ctffs.cat(trace, "profile/stacks.folded").decode().splitlines() == [
        "p;0x1 40",
        "p;0x1;0x2 10",
        "p;[doubtful];0x1 40",
        "p;[doubtful];0x1;0x2 10",
    ]


def test_stacks_have_no_control_characters(ctffs, tmp_path):
    context = ".vtid=5 .procname=a\x9b\x1bé;\x80"
    trace = write(tmp_path, UST, f"1 0 {ENTER} {context} addr=1\n3 0 {LEAVE} {context} addr=1")
    assert ctffs.cat(trace, "profile/stacks.folded").decode() == "a___é:__;0x1 2\n"


def test_a_first_packet_that_has_discarded_makes_doubt(ctffs, tmp_path):
    script = "1 0 a_begin .vtid=5\n5 1 lost\n9 0 a_end .vtid=5\n"
    script += "10 1 a_begin .vtid=5\n12 1 a_end .vtid=5"
    found = pick(ctffs, write(tmp_path, UST, script), "spans/a_begin..a_end", "doubtful")
    assert found == [(True,), (False,)]


def test_a_load_bias_is_not_the_first_address(ctffs, tmp_path):
    """The library is linked for 0x4000, and loaded 0x10000 higher."""
    script = f"""
        1 0 lttng_ust_dl:dlopen .vpid=5 baddr=0x10000 memsz=0x1000 path=/none/x.so
        2 0 lttng_ust_lib:load .vpid=5 baddr=0x14000 memsz=0x1000 path=/none/x.so
        3 0 {ENTER} .vpid=5 addr=0x14010
        4 0 {ENTER} .vpid=5 addr=0x10010
        5 0 {LEAVE} .vpid=5 addr=0x10010
        6 0 {LEAVE} .vpid=5 addr=0x14010
    """
    found = pick(ctffs, write(tmp_path, UST, script), "spans/calls", "binary")
    assert found == [(None,), ("/none/x.so",)]
