"""The end of a Zephyr thread, and the next one at its address. Traces are synthetic."""

import pytest

from support.script import Script, pick


def write(directory, steps):
    script = Script("zephyr", "")
    script.declare("thread_switched_in", thread_id=0, name="")
    for time, what, thread in steps:
        name = f"thread_switched_{what}" if what in ("in", "out") else f"thread_{what}"
        script(time, name, thread_id=thread, name=f"t{thread}")
    return script.write(directory)


def states_of(ctffs, trace, tid, table="states"):
    return pick(ctffs, trace, f"where/tid:eq:{tid}/spans/{table}", "time_ns duration_ns name")


@pytest.mark.parametrize("abort", ["abort", "sched_abort"])
@pytest.mark.parametrize("repeat", [[], [(32, "out", 2)]])
def test_the_time_between_two_lives_is_nobodys(ctffs, tmp_path, abort, repeat):
    steps = [(20, "in", 2), (30, abort, 2), (31, "out", 2), *repeat, (33, "in", 1)]
    steps += [(40, "create", 2), (41, "ready", 2), (50, "out", 1), (51, "in", 2), (70, "out", 2)]
    trace = write(tmp_path, steps)
    want = [(20, 11, "running"), (41, 10, "runnable"), (51, 19, "running")]
    assert states_of(ctffs, trace, 2) == want
    assert pick(ctffs, trace, "spans/running", "tid doubtful") == [(n, False) for n in (2, 1, 2)]
    lives = pick(ctffs, trace, "profile/threads", "tid cpu_ns")
    assert sorted(lives) == [(1, 17), (2, 11), (2, 19)]


def test_a_thread_that_another_aborts_has_nothing_open(ctffs, tmp_path):
    steps = [(10, "in", 1), (20, "out", 1), (21, "in", 2), (30, "abort", 1), (40, "ready", 3)]
    trace = write(tmp_path, steps)
    assert pick(ctffs, trace, "spans/open/states", "tid") == [(2,), (3,)]
    assert pick(ctffs, trace, "time/..15ns/spans/open/states", "tid") == [(1,), (2,)]


@pytest.mark.parametrize("start", [[], [(10, "in", 1)]])
def test_a_dead_thread_does_not_run_on(ctffs, tmp_path, start):
    trace = write(tmp_path, [*start, (20, "abort", 1), (21, "out", 1), (30, "ready", 2)])
    assert pick(ctffs, trace, "spans/open/states", "tid") == [(2,)]
