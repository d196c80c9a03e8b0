"""What where/ costs: the index answers what it can, and keeps what had to be decoded."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from support import expect
from support.faults import append, backdate
from support.fields import U32, Struct
from support.run import wait_until
from support.trace import Trace

CSV = "all/events.csv"
FAILED = "where/ret:lt:0"


def blocks_decoded(mount, *names):
    before = mount.status()["blocks decoded"]
    for name in names:
        (mount / name).stat()
    return mount.status()["blocks decoded"] - before


@pytest.fixture(scope="module")
def mount(shared_ctffs, large):
    with shared_ctffs.mount(large) as mount:
        yield mount


@pytest.fixture(scope="module")
def rows(mount):
    """Each line of the large trace, which has some 130 blocks, after its fixed columns."""
    lines = expect.lines(mount.read(CSV))[1:]
    cells = (line.split(b",", 4) for line in lines)
    return [(int(c[1]), c[2].decode(), c[3].decode(), line) for c, line in zip(cells, lines)]


def cases(rows):
    middle, late = rows[len(rows) // 2][0], rows[-1000][0]
    zero = int(rows[0][3].split(b",")[0])
    return {
        f"rel_ns:lt:{middle}": lambda time, stream, event: time < middle,
        f"rel_ns:ge:{middle}.5": lambda time, stream, event: time > middle,
        f"rel_ns:ne:{middle},{late}": lambda time, stream, event: time not in (middle, late),
        f"time_ns:eq:{zero + late}": lambda time, stream, event: time == late,
        "stream:ne:channel0_1": lambda time, stream, event: stream != "channel0_1",
        "event:eq:sched_switch": lambda time, stream, event: event == "sched_switch",
        f"event:glob:syscall_*/where/stream:eq:channel0_2/where/rel_ns:gt:{middle}": (
            lambda time, stream, event: (
                event.startswith("syscall_") and stream == "channel0_2" and time > middle
            )
        ),
    }


@pytest.mark.parametrize("number", range(7))
def test_index_answers_tests_on_time_stream_and_event(ctffs, large, mount, rows, number):
    test, passes = list(cases(rows).items())[number]
    kept = [row for row in rows if passes(*row[:3])]
    # Of each stream: the blocks at two edges, and those of its first and last events.
    assert blocks_decoded(mount, f"where/{test}/{CSV}") <= 3 * 4
    data = mount.read(f"where/{test}/{CSV}")
    assert kept and expect.lines(data)[1:] == [row[3] for row in kept]
    assert ctffs.run("cat", large, f"where/{test}/{CSV}").stdout == data
    summary = json.loads(mount.read(f"where/{test}/info/summary.json"))
    ends = [int(summary[name]) - int(summary["origin_ns"]) for name in ("first_ns", "last_ns")]
    assert ends == [kept[0][0], kept[-1][0]]


def test_stream_that_a_test_rules_out_is_not_indexed(ctffs, large):
    with ctffs.mount(large) as mount:
        (mount / "where/stream:eq:channel0_1" / CSV).stat()
        one = mount.status()["units sized"]
        (mount / CSV).stat()
        assert 0 < 2 * one < mount.status()["units sized"]


def test_times_that_run_backwards_are_tested_one_by_one(ctffs, tmp_path):
    trace = Trace(1)
    tick = trace.event_class("tick", Struct(n=U32))
    trace.stream("a").packet([tick(time, n=time) for time in (100, 200, 50, 300)])
    with ctffs.mount(trace.write(tmp_path)) as mount:
        for test, numbers in ("lt", [50]), ("ge", [100, 200, 300]):
            found = mount.records(f"where/rel_ns:{test}:0/all/events.jsonl")
            assert [record["payload"]["n"] for record in found] == numbers


def test_later_mounts_do_not_scan_again(ctffs, large):
    names = [f"{FAILED}/{CSV}", f"where/next_comm:eq:bash/{CSV}", f"where/ret:eq:-99/{CSV}"]
    with ctffs.mount(large) as mount:
        assert blocks_decoded(mount, *names) > 300
        first = [mount.read(name) for name in names]
    with ctffs.mount(large) as mount:
        assert blocks_decoded(mount, *names, f"streams/channel0_1/{FAILED}/{CSV}") == 0
        # At each edge of a window, part of a run of blocks.
        assert blocks_decoded(mount, f"time/1us../{FAILED}/{CSV}") < 64
        assert [mount.read(name) for name in names] == first


def test_index_keeps_a_bounded_number_of_filters(ctffs, large, tmp_path):
    def size_after(numbers):
        with ctffs.mount(large, f"index={tmp_path}/db") as mount:
            blocks_decoded(mount, *(f"streams/channel0_0/where/ret:ne:{n}/{CSV}" for n in numbers))
        with closing(sqlite3.connect(tmp_path / "db")) as db:
            return db.execute("SELECT sum(length(data)) FROM records").fetchone()[0]

    one, many = size_after([0]), size_after(range(1, 40))
    assert one < many and size_after(range(40, 60)) < 1.1 * many
    with ctffs.mount(large, f"index={tmp_path}/db") as mount:
        assert blocks_decoded(mount, f"streams/channel0_0/where/ret:ne:58/{CSV}") == 0
        assert blocks_decoded(mount, f"streams/channel0_0/where/ret:ne:0/{CSV}") > 0


def test_following_filters_only_what_was_added(ctffs, large, tmp_path):
    copy, name = shutil.copytree(large, tmp_path / "copy"), f"streams/channel0_0/{FAILED}/{CSV}"
    data = (copy / "channel0_0").read_bytes()
    os.truncate(copy / "channel0_0", len(data) - 1)
    backdate(copy)
    with ctffs.mount(copy, "follow,index=none") as mount:
        blocks_decoded(mount, f"{FAILED}/{CSV}")
        size, scan = (mount / name).stat().st_size, mount.status()["blocks decoded"]
        append(copy / "channel0_0", data[-1:])
        wait_until(lambda: (mount / name).stat().st_size > size, "growth")
        assert mount.status()["blocks decoded"] - scan < scan / 3
        assert mount.read(name) == ctffs.run("cat", copy, name).stdout
