"""spans/, threads/, processes/ and profile/, against what a simulated machine knows."""

import csv
import errno
import functools
import io
import itertools
import json
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.faults import deliver, shows
from support.machine import CALLBACKS, REQUESTS
from support.recording import SETUPS, Recording
from support.run import ROOT, records, rows, tool

EXTENSIONS = "csv", "tsv", "jsonl", "parquet"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @functools.cache
    def record(setup, **options):
        return Recording(setup, **options).write(tmp_path_factory.mktemp(setup))

    return record


@pytest.fixture(scope="module")
def long(recorded):
    """Four chapters or more, with spans open across their edges."""
    return recorded("lttng", per_packet=8, ballast=14000)


def cell(value):
    if isinstance(value, bool | dict):
        return json.dumps(value, separators=(",", ":"))
    return "" if value is None else str(value)


def cells(table):
    return [[(name, cell(value)) for name, value in row.items()] for row in table]


def ending(row):
    return row["time_ns"] + row["duration_ns"]


def windows(recording, count):
    """Adjacent ones that cover it. Every other one begins exactly at an event."""
    times = random.Random(count).sample([time for time, *_ in recording.events()], count - 1)
    edges = [0, *sorted(time + n % 2 for n, time in enumerate(times)), recording.end]
    return [(a, b, f"time/@{a}..@{b}") for a, b in zip(edges, edges[1:])]


def test_the_simulation_has_the_hard_cases(recorded):
    recording = recorded("lttng")
    threads = {thread for *_, thread in recording.events()}
    assert len({thread.tid for thread in threads}) < len(threads)
    assert any(span.begin.comm != span.comm for span, _ in recording.spans("running"))
    assert any(span.begin.what == "wake_new" for span, _ in recording.spans("wakeups"))
    assert any(span.begin.cpu != span.end.cpu for span, _ in recording.spans("syscalls"))
    assert all(len(recording.rows(table)) > 10 for table in recording.tables)


@pytest.mark.parametrize("setup", SETUPS)
def test_every_row_and_column(ctffs, recorded, setup):
    recording = recorded(setup)
    with ctffs.mount(recording) as mount:
        listed = [table for table in recording.tables if table != REQUESTS]
        assert {f"{t}.{e}" for t in listed for e in EXTENSIONS} <= set(mount.list("spans"))
        for table in {"running", "wakeups", "syscalls", "interrupts", "calls"} - set(listed):
            assert f"{table}.csv" not in mount.list("spans")
        for table in recording.tables:
            want = recording.rows(table)
            assert mount.records(f"spans/{table}.jsonl") == want, table
            assert cells(rows(mount.read(f"spans/{table}.csv"))) == cells(want), table
            text = io.StringIO(mount.read(f"spans/{table}.tsv").decode())
            tsv = csv.DictReader(text, delimiter="\t", quoting=csv.QUOTE_NONE)
            assert cells(tsv) == cells(want), table


@pytest.mark.parametrize("seed", range(1, int(os.environ.get("CTFFS_SEEDS", 4))))
@pytest.mark.parametrize("setup", ["lttng", "contexts"])
def test_other_seeds(ctffs, recorded, setup, seed):
    recording = recorded(setup, seed=seed, steps=1500, cpus=2 + seed % 3)
    found = records(ctffs.cat(recording, *(f"spans/{table}.jsonl" for table in recording.tables)))
    assert found == [row for table in recording.tables for row in recording.rows(table)]
    check_threads(ctffs.cat(recording, "profile/threads.csv"), recording.thread_rows())


@pytest.mark.parametrize("setup", ["contexts", "zephyr"])
def test_parquet(ctffs, recorded, setup):
    recording = recorded(setup)
    with ctffs.mount(recording) as mount:
        for table in recording.tables:
            sql = f"SELECT to_json(t) FROM '{mount.path}/spans/{table}.parquet' t"
            found = records(tool("duckdb", "-noheader", "-list", "-c", sql))
            assert cells(found) == cells(recording.rows(table)), table


def test_the_manual_defines_every_column(ctffs, recorded):
    manual = (ROOT / "man/ctffs-analyses.7").read_text()

    def defined(heading):
        section = re.split(r"^\.S[hs] ", manual, flags=re.M)
        (text,) = (text for text in section if text.startswith(f"{heading}\n"))
        return " , ".join(re.findall(r"^\.It Li (.*)", text, re.M)).split(" , ")

    recording = recorded("lttng")
    for kind in "running", "wakeups", "states", "syscalls", "interrupts", "calls":
        assert list(ctffs.rows(recording, f"spans/{kind}.csv")[0]) == defined("SPANS") + defined(
            kind
        )
    for name in "threads.csv", "spans.csv", "cpus.csv":
        assert list(ctffs.rows(recording, f"profile/{name}")[0]) == defined(name)


def check_threads(data, want):
    found = [row for row in rows(data) if (row["events"], row["cpu_ns"]) != ("0", "0")]
    assert sorted(row[: len(want[0])] for row in cells(found)) == sorted(cells(want))
    times = [int(row["cpu_ns"]) for row in found]
    assert times == sorted(times, reverse=True)


def check_percentiles(row, durations):
    for percent in 50, 90, 99:
        true = sorted(durations)[-(-percent * len(durations) // 100) - 1]
        assert abs(int(row[f"p{percent}_ns"]) - true) <= true / 100, (row, percent)


def check_span_profile(data, recording, since, until, has=lambda thread: True):
    """Returns how many are unfinished, by table."""
    totals = [int(row["total_ns"]) for row in rows(data)]
    assert totals == sorted(totals, reverse=True)
    found, groups = [row for row in rows(data) if row["table"] in recording.tables], {}
    for table in set(recording.tables) - {REQUESTS}:
        for span, row in recording.spans(table):
            if since <= ending(row) < until and has(span.thread):
                own = row["duration_ns"] - span.nested_ns
                groups.setdefault((table, row["name"]), []).append(row | {"self_ns": own})
    for row in found:
        group = groups.pop((row["table"], row["name"]), [])
        assert (int(row["count"]), row["doubtful"]) == (len(group), "0"), row
        if ns := [span["duration_ns"] for span in group]:
            longest = min(span["time_ns"] for span in group if span["duration_ns"] == max(ns))
            own = sum(span["self_ns"] for span in group)
            columns = "total_ns", "min_ns", "mean_ns", "max_ns", "max_time_ns", "self_ns"
            want = sum(ns), min(ns), sum(ns) // len(ns), max(ns), longest, own
            assert tuple(int(row[column]) for column in columns) == want, row
            check_percentiles(row, ns)
    assert not groups
    return [row["table"] for row in found for _ in range(int(row["unfinished"]))]


def check_profiles(mount, recording):
    check_threads(mount.read("profile/threads.csv"), recording.thread_rows())
    halves = [t for t in recording.tables if t != REQUESTS for _ in range(recording.halves(t))]
    whole = check_span_profile(mount.read("profile/spans.csv"), recording, 0, recording.end)
    assert sorted(whole) == sorted(halves)
    parts = []
    for since, until, window in windows(recording, 5):
        want = recording.thread_rows(since, until)
        check_threads(mount.read(f"{window}/profile/threads.csv"), want)
        data = mount.read(f"{window}/profile/spans.csv")
        parts += check_span_profile(data, recording, since, until)
    assert sorted(parts) == sorted(halves)


@pytest.mark.parametrize("setup", SETUPS)
def test_profiles_and_their_windows(ctffs, recorded, setup):
    with ctffs.mount(recorded(setup)) as mount:
        check_profiles(mount, recorded(setup))


def test_a_window_without_events_is_all_of_the_running_threads(ctffs, recorded):
    recording = recorded("zephyr")
    span, row = recording.spans("running")[20]
    window = f"time/@{span.begin.time + 2}..+5ns/profile/threads.csv"
    found = [(r["comm"], r["events"], r["cpu_ns"]) for r in ctffs.rows(recording, window)]
    assert found == [(row["comm"], "0", "5")]


CHOICES = {
    "threads/101": lambda thread: thread.tid == 101,
    "threads/100,0xc9,301": lambda thread: thread.tid in (100, 201, 301),
    "threads/worker0": lambda thread: thread.comm == "worker0",
    "processes/100": lambda thread: thread.pid == 100,
    "processes/postgres": lambda thread: thread.main.comm == "postgres",
    "processes/nginx,200": lambda thread: thread.main.comm == "nginx" or thread.pid == 200,
    "processes/200/threads/worker0": lambda thread: (thread.pid, thread.comm) == (200, "worker0"),
}


def events_under(mount, directory):
    return [(r["time_ns"], r["event"]) for r in mount.records(f"{directory}/all/events.jsonl")]


@pytest.mark.parametrize("setup", ["lttng", "contexts", "old-lttng", "perf", "two-hosts"])
def test_threads_and_processes(ctffs, recorded, setup):
    recording = recorded(setup)
    events, calls = recording.events(), recording.spans("syscalls")
    with ctffs.mount(recording) as mount:
        assert mount.list("threads") == mount.list("processes") == []
        for directory, has in CHOICES.items():
            want = [(time, name) for time, name, thread in events if has(thread)]
            assert want and events_under(mount, directory) == want, directory
            want = [row for span, row in calls if has(span.thread)]
            assert mount.records(f"{directory}/spans/syscalls.jsonl") == want, directory


def test_zephyr_threads_by_name_and_address(ctffs, recorded):
    recording = recorded("zephyr")
    want = [(time, name) for time, name, thread in recording.events() if thread.comm == "sensor"]
    with ctffs.mount(recording) as mount:
        assert events_under(mount, "threads/sensor") == want
        assert events_under(mount, "threads/0x20000280") == want


@pytest.mark.parametrize("table", ["syscalls", "calls", REQUESTS])
def test_narrowing_in_every_order_only_picks_rows(ctffs, recorded, table):
    recording = recorded("lttng")
    whole = recording.rows(table)
    pick = [row for row in whole if row["pid"] == 100 and row["duration_ns"] > 100][-3]
    since, until = ending(whole[3]), ending(pick) + 1
    tests = {
        f"time/@{since}..@{until}": lambda row: since <= ending(row) < until,
        f"streams/{pick['stream']}": lambda row: row["stream"] == pick["stream"],
        "processes/100": lambda row: row["pid"] == 100,
        f"threads/{pick['tid']},201": lambda row: row["tid"] in (pick["tid"], 201),
        "where/duration_ns:gt:100": lambda row: row["duration_ns"] > 100,
    }
    orders = [order for count in (1, 2, 5) for order in itertools.permutations(tests, count)]
    with ctffs.mount(recording) as mount:
        for order in orders:
            want = [row for row in whole if all(tests[step](row) for step in order)]
            assert want and mount.records(f"{'/'.join(order)}/spans/{table}.jsonl") == want, order


def test_events_narrowed_in_every_order(ctffs, recorded):
    recording = recorded("old-lttng")
    since, until, window = windows(recording, 2)[1]
    want = [
        (event.time, event.cls.name)
        for event, step in recording.tracers[0].steps.items()
        if event.time >= since and (step.cpu, step.thread.pid, step.what) == (1, 100, "leave")
    ]
    steps = window, "streams/chan_1", "processes/100", "where/event:eq:exit_syscall"
    with ctffs.mount(recording) as mount:
        for order in itertools.permutations(steps):
            assert want and events_under(mount, "/".join(order)) == want, order


@pytest.mark.parametrize(
    "table, test, holds",
    [
        ("syscalls", "name:eq:read,poll", lambda row: row["name"] in ("read", "poll")),
        ("syscalls", "duration_ns:gt:0.1us", lambda row: row["duration_ns"] > 100),
        ("syscalls", "ret:lt:2000", lambda row: row["ret"] < 2000),
        ("running", "comm:glob:work*", lambda row: row["comm"].startswith("work")),
        ("wakeups", "waker_tid:ne:100", lambda row: row["waker_tid"] not in (100, None)),
        ("interrupts", "kind:eq:soft", lambda row: row["kind"] == "soft"),
        ("calls", "depth:ge:2", lambda row: row["depth"] >= 2),
        (CALLBACKS, "end_callback:eq:0x5501", lambda row: row["end_callback"] == 0x5501),
        (REQUESTS, "payload_tid:lt:200", lambda row: row["payload_tid"] < 200),
    ],
)
def test_tests_on_a_rows_own_columns(ctffs, recorded, table, test, holds):
    whole = recorded("lttng").rows(table)
    found = ctffs.records(recorded("lttng"), f"where/{test}/spans/{table}.jsonl")
    assert 0 < len(found) < len(whole) and found == list(filter(holds, whole))


@pytest.mark.parametrize(
    "name, cause",
    [
        ("threads/99/events/sys_read.csv", "no thread `99`"),
        ("threads/100,99/spans/running.csv", "no thread `99`"),
        ("threads/99.txt", "no thread `99`"),
        ("processes/101/all/events.txt", "no process `101`, but has such a thread"),
        ("processes/ngnix/spans/running.csv", "nginx"),
        ("spans/calls.csv", "lttng_ust_cyg_profile:func_entry"),
        ("spans/sycalls.csv", "syscalls"),
        ("where/ret:lt:0/ctf/metadata", "only by time/, streams/ and hosts/"),
        ("spans/running.txt", ".csv, .tsv, .jsonl, .parquet or .svg"),
        ("spans/sys_read..exit_syscal.csv", "`exit_syscal`"),
    ],
)
def test_what_the_trace_lacks_is_enoent_with_a_cause(ctffs, recorded, name, cause):
    recording = recorded("old-lttng")
    assert cause in ctffs.run("cat", recording, name, status=1).stderr.decode()
    with ctffs.mount(recording) as mount:
        with pytest.raises(OSError) as caught:
            (mount / name).stat()
        assert caught.value.errno == mount.errno(name) == errno.ENOENT
        assert cause in (mount / ".ctffs/log").read_text()


@pytest.mark.parametrize(
    "test, tables",
    [
        ("event:eq:sched_switch", []),
        ("ret:lt:0", ["syscalls"]),
        ("cpu:eq:1/where/tid:gt:0", ["interrupts", "running", "wakeups"]),
    ],
)
def test_a_test_lists_only_the_tables_that_open(ctffs, recorded, test, tables):
    with ctffs.mount(recorded("old-lttng")) as mount:
        names = mount.list(f"where/{test}/spans")
        files = [path for path in (mount / f"where/{test}/spans").rglob("*") if not path.is_dir()]
        assert all(path.is_file() for path in files)
        for table in "interrupts", "running", "syscalls", "wakeups":
            assert {f"{table}.{e}" in names for e in EXTENSIONS} == {table in tables}


def test_a_column_of_spans_alone_lists_no_events(ctffs, recorded):
    with ctffs.mount(recorded("old-lttng")) as mount:
        top = "where/duration_ns:gt:1"
        for under in "", "time/0..1s", "streams/chan_1", "threads/100", "where/ret:lt:9":
            directory = f"{top}/{under}"
            assert " ".join(mount.list(directory)) == "processes spans streams threads time where"
            files = [path for path in (mount / directory).rglob("*") if not path.is_dir()]
            assert files and all(f.parent.name in ("spans", "open") and f.is_file() for f in files)
        for name in "all", "events", "parquet", "info", "streams/chan_1.txt", "time/0..1s.csv":
            assert mount.errno(f"{top}/{name}") == errno.EINVAL


@pytest.mark.parametrize(
    "test, cause",
    [
        ("self_ns:gt:1", "no event class has a column `self_ns`"),  # nor has the trace calls
        ("duration:gt:1", "did you mean `duration_ns`?"),
        ("duration_ns:gt:1mile", "not of the kind that column `duration_ns` holds"),
        ("cpu_id:eq:0", "did you mean `pkt_cpu_id`?\n"),
    ],
)
def test_a_test_that_suits_nothing_is_refused(ctffs, recorded, test, cause):
    done = ctffs.run("ls", recorded("old-lttng"), f"where/{test}", status=1)
    assert cause in done.stderr.decode()


# Several chapters


def test_sizes_and_offsets_across_chapters(ctffs, long):
    rng = random.Random(0)
    with ctffs.mount(long) as mount:
        for table in long.tables:
            assert mount.records(f"spans/{table}.jsonl") == long.rows(table), table
        check_profiles(mount, long)
        want = [event for event in long.events() if event[1] == "sched_switch"]
        found = mount.records("processes/100/events/sched_switch.jsonl")
        assert [r["time_ns"] for r in found] == [time for time, _, t in want if t.pid == 100]
        files = {e: mount.read(f"spans/syscalls.{e}") for e in EXTENSIONS}
    indexes = itertools.cycle(["index=none", f"index={ctffs.home}/new"])
    for (extension, data), index in zip(files.items(), indexes):
        for offset in len(data) - 50, rng.randrange(len(data)):
            flags = "--offset", offset, "--length", 3000, "-o", index
            part = ctffs.run("cat", *flags, long, f"spans/syscalls.{extension}").stdout
            assert part == data[offset : offset + 3000]


def late_window(recording, table):
    since = ending(recording.rows(table)[-6])
    return f"time/@{since}../spans/{table}.jsonl", recording.rows(table)[-6:]


@pytest.mark.parametrize("table", ["syscalls", "calls"])
def test_a_late_window_replays_nothing_in_the_next_mount(ctffs, long, table):
    name, want = late_window(long, table)
    work = []
    for _ in range(2):
        with ctffs.mount(long) as mount:
            assert mount.records(name) == want
            work.append(mount.status())
    assert work[0]["chapters replayed"] >= 3 and work[1]["chapters replayed"] == 0
    assert work[1]["units sized"] == 0 < work[0]["units sized"]


@pytest.mark.parametrize("options", [None, "index=none"])
def test_no_chapter_is_replayed_twice_in_one_mount(ctffs, long, options):
    name, want = late_window(long, "syscalls")
    with ctffs.mount(long, options) as mount:
        assert mount.records(name) == want
        replayed = mount.status()["chapters replayed"]
        for since, until, window in reversed(windows(long, 4)):
            inside = [row for row in long.rows("syscalls") if since <= ending(row) < until]
            assert mount.records(f"{window}/spans/syscalls.jsonl") == inside
        assert mount.status()["chapters replayed"] == replayed > 0


@pytest.mark.parametrize("fault", ["gone", "cut", "overwritten", "flipped"])
def test_a_spoilt_index_changes_no_row(ctffs, long, tmp_path, fault):
    name, want = late_window(long, "calls")
    index = tmp_path / "index"
    assert ctffs.records(long, name, options=f"index={index}") == want
    data = bytearray(index.read_bytes())
    index.unlink()
    if fault == "flipped":
        # Thread names are only in the stored schedule.
        assert b"worker0" in data
        index.write_bytes(data.replace(b"worker", b"wOrker").replace(b"nginx", b"nGinx"))
    elif fault != "gone":
        half = len(data) // 2
        index.write_bytes(data[:half] + b"\xa5" * half * (fault == "overwritten"))
    assert ctffs.records(long, name, options=f"index={index}") == want


@pytest.mark.concurrent
def test_many_readers_share_one_history(ctffs, long):
    wanted = {}
    for table in "syscalls", "wakeups", "calls":
        for since, until, window in reversed(windows(long, 3)):
            inside = [row for row in long.rows(table) if since <= ending(row) < until]
            wanted[f"{window}/spans/{table}.jsonl"] = inside
            own = [row for row in inside if row["pid"] == 100]
            wanted[f"{window}/processes/100/spans/{table}.jsonl"] = own
    with ctffs.mount(long, "threads=4") as mount, ThreadPoolExecutor(8) as pool:
        profile = pool.submit(mount.read, "profile/threads.csv")
        spans = pool.submit(mount.read, "profile/spans.csv")
        assert list(pool.map(mount.records, wanted)) == list(wanted.values())
        check_threads(profile.result(), long.thread_rows())
        check_span_profile(spans.result(), long, 0, long.end)


def test_following_appends_rows(ctffs, tmp_path):
    recording = Recording("lttng", cpus=1, steps=600, per_packet=60)
    kernel = recording.tracers[0].trace
    recording.tracers[0].name, recording.tracers[1:] = ".", []
    packets = kernel.streams[0].packets[:]
    # The first part has the state dump, without which a later one would change the pids.
    first = 1 + max(n for n, p in enumerate(packets) for e in p.events if "dump" in e.cls.name)
    del kernel.streams[0].packets[first:]
    name = "spans/syscalls.jsonl"
    whole = ctffs.cat(recording.write(tmp_path / "part"), name)
    with ctffs.mount(recording, "follow") as mount, (mount / name).open("rb", buffering=0) as file:
        inode, followed = (mount / name).stat().st_ino, file.read()
        assert followed == whole
        for packet in packets[first:]:
            deliver(packet)
            want = [r for r in recording.rows("syscalls") if ending(r) <= packet.events[-1].time]
            text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in want).encode()
            shows(mount / name, text)
            followed += file.read()
            assert followed == text
        assert len(followed) > len(whole) and (mount / name).stat().st_ino == inode
