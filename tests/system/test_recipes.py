"""docs/recipes.md, through a real mount, against what the traces are known to hold."""

import json
import math
import os
from collections import Counter, defaultdict

import pytest

from support.fields import S64, U64, Float, String, Struct
from support.recipes import recipe
from support.recording import Recording
from support.run import need, rows, tool
from support.scheduler import Schedule
from support.trace import Trace

TO_PARQUET = recipe("Converting to Parquet", "zstd")
TOP = 2**64 - 1


@pytest.fixture(scope="module")
def mount(shared_ctffs, example):
    with shared_ctffs.mount(example) as mount:
        yield mount


@pytest.fixture
def shell(tmp_path):
    """Runs commands in a directory."""

    def run(directory, script, **variables):
        variables = {"LC_ALL": "C", "out": tmp_path} | variables
        env = os.environ | {name: str(value) for name, value in variables.items()}
        command = "bash", "-e", "-o", "pipefail", "-c", script
        return tool(*command, cwd=directory, env=env).decode()

    return run


def number_or_text(cell):
    return int(cell) if str(cell).lstrip("-").isdigit() else cell


def query_rows(shell, directory, script):
    need("duckdb")
    lines = shell(directory, script.replace("duckdb", "duckdb -bail -jsonlines")).splitlines()
    # For no rows, DuckDB prints a lone brace.
    found = [json.loads(line) for line in lines if line.startswith('{"')]
    return [tuple(map(number_or_text, row.values())) for row in found]


# Questions


@pytest.fixture(scope="module")
def linux(shared_ctffs, tmp_path_factory):
    """(recording, mount point) of a simulated machine."""
    recording = Recording("contexts", steps=2000).write(tmp_path_factory.mktemp("linux"))
    with shared_ctffs.mount(recording) as mount:
        yield recording, mount.path


def grouped(table, *columns):
    groups = defaultdict(list)
    for row in table:
        groups[tuple(row[column] for column in columns)].append(row["duration_ns"])
    assert len(groups) > 1
    return groups.items()


def quantile(durations, share):
    return sorted(durations)[math.ceil(share * len(durations)) - 1]


def test_who_used_the_cpu(linux, shell):
    recording, top = linux
    threads, totals = recording.thread_rows(), Counter()
    found = rows(shell(top, recipe("Who used the CPU?", "head")).encode())
    times = sorted((row["cpu_ns"] for row in threads), reverse=True)
    assert [int(row["cpu_ns"]) for row in found] == times[:9]
    for row in threads:
        totals[row["trace"], row["pid"], row["process"]] += row["cpu_ns"]
    found = query_rows(shell, top, recipe("Who used the CPU?", "process"))
    assert {row[:3]: row[3] for row in found} == dict(totals)


def test_cpu_time_by_name(mount, shell, example):
    found = query_rows(shell, mount.path, recipe("Who used the CPU?", "BY comm"))
    assert found == list(example.answers["cpu_time_ns_by_comm"].items())


def test_the_slowest_calls_of_a_process(linux, shell):
    recording, top = linux
    heading = "Which system calls of a process were slowest?"
    calls = [row for span, row in recording.spans("syscalls") if span.thread.main.comm == "nginx"]
    lines = shell(top, recipe(heading, "sort").replace("| head", "")).splitlines()
    durations = sorted((row["duration_ns"] for row in calls), reverse=True)
    assert [int(line.split(",")[2]) for line in lines[:-1]] == durations


def test_from_a_slow_call_to_its_moment(linux, shell, viewer, tmp_path):
    recording, top = linux
    row = max(recording.rows("syscalls"), key=lambda row: row["duration_ns"])
    assert shell(top, recipe("Why was that call slow?", "pftrace")).startswith(f"{row['time_ns']},")
    viewer.load((tmp_path / "slow.pftrace").read_bytes())
    found = viewer.select(
        "dur, name", f"slice where ts = {row['time_ns']} and category = 'syscalls'"
    )
    assert found == [(row["duration_ns"], row["name"])]


def test_waits_for_a_cpu(ctffs, shell, tmp_path):
    heading, schedule = "How long did threads wait for a CPU?", Schedule("lttng")
    ended = [state for state in schedule.machine.states if state.name == "runnable" and state.end]
    waits = [schedule.state_row(state) | {"comm": state.thread.comm} for state in ended]
    with ctffs.mount(schedule.write(tmp_path / "trace")) as mount:
        lines = shell(mount.path, recipe(heading, "sort").replace("| head", "")).splitlines()
        found = query_rows(shell, mount.path, recipe(heading, "duckdb"))
    durations = sorted((row["duration_ns"] for row in waits), reverse=True)
    assert [int(line.split(",")[2]) for line in lines[:-1]] == durations
    assert sorted(row[:-1] for row in found) == sorted(
        ("kernel", *who, len(ns), quantile(ns, 0.99), max(ns))
        for who, ns in grouped(waits, "tid", "comm")
    )
    assert {row[-2:] for row in found} <= {(row["duration_ns"], row["time_ns"]) for row in waits}


def test_zephyr(ctffs, shell, tmp_path):
    heading, recording = "Where did the time go on Zephyr?", Recording("zephyr")
    turns, interrupts = recording.rows("running"), recording.rows("interrupts")
    with ctffs.mount(recording.write(tmp_path / "trace")) as mount:
        found = rows(shell(mount.path, recipe(heading, "grep")).encode())
        want = {name: sum(ns) for (name,), ns in grouped(turns + interrupts, "name")}
        assert {row["name"]: int(row["total_ns"]) for row in found} == want
        want = [(*comm, len(ns), max(ns)) for comm, ns in grouped(interrupts, "comm")]
        assert sorted(query_rows(shell, mount.path, recipe(heading, "duckdb"))) == sorted(want)


# Readers


def test_around_one_timestamp(mount, shell):
    header, loss = mount.read("info/lost.csv").decode().splitlines()[:2]
    moment = int(loss.split(",")[0])
    times = [record["time_ns"] for record in mount.records()]
    lines = mount.read("all/events.txt").decode().splitlines()
    near = [line for time, line in zip(times, lines) if -5e6 <= time - moment < 5e6]
    assert near
    printed = shell(mount.path, recipe("Around one timestamp"), t=moment)
    assert printed.splitlines() == [header, loss, *near]


def timer_addresses(mount):
    return [r["payload"]["hrtimer"] for r in mount.records("events/timer_hrtimer_start.jsonl")]


def test_pandas(mount, example, monkeypatch):
    pytest.importorskip("pandas")
    names = {}
    with monkeypatch.context() as patch:
        patch.chdir(mount.path)
        exec(recipe("Without pyarrow", "astype"), names)
    timers = names["timers"]
    assert len(timers) == example.answers["counts"]["timer_hrtimer_start"]
    assert timers.hrtimer.tolist() == timer_addresses(mount)


def awkward(name):
    """Two classes of one name: `address` is absent from one, and `n` needs 65 bits."""
    trace = Trace()
    full = trace.event_class(name, Struct(n=U64, address=U64, word=String(), x=Float(64)))
    bare = trace.event_class(name, Struct(n=S64, word=String(), x=Float(64)))
    events = [full(1, n=TOP, address=TOP - 2, word="007", x=0.1), bare(2, n=-1, word="NA", x=1e300)]
    trace.stream("s").packet(events)
    return trace


def test_duckdb(mount, shell):
    need("duckdb")
    found = json.loads(shell(mount.path, recipe("DuckDB").replace("duckdb", "duckdb -json")))
    names = [r["payload"]["next_comm"] for r in mount.records("events/sched_switch.jsonl")]
    assert {row["next_comm"]: row["turns"] for row in found} == Counter(names)


def test_views_from_any_directory(mount, shell, tmp_path):
    need("duckdb")
    place = tmp_path / "it's #1, a&b"
    place.symlink_to(mount / "time/..1s")
    script = recipe("DuckDB views from any directory").replace("duckdb", "duckdb -bail -json")
    # From the top, whose own events/ must not be taken for that of the window.
    found = json.loads(shell(mount.path, script, mnt=place))
    assert found == [{"n": len(mount.records("time/..1s/events/sched_switch.jsonl"))}]


def test_copying_parquet(mount, shell, example, tmp_path):
    shell(mount.path, recipe("Converting to Parquet", "cp "))
    copies = {path.name: path.read_bytes() for path in (tmp_path / "parquet").iterdir()}
    names = [f"{name}.parquet" for name in example.answers["counts"]]
    assert copies == {name: mount.read(f"parquet/{name}") for name in names}


def query(directory, sql):
    return json.loads(tool("duckdb", "-json", "-c", sql, cwd=directory))


def test_parquet(mount, shell, example, tmp_path):
    need("duckdb")
    shell(mount.path, TO_PARQUET)
    out, counts = tmp_path / "zstd", example.answers["counts"]
    assert sorted(os.listdir(out)) == sorted(f"{name}.parquet" for name in counts)
    sql = "SELECT event, count(*) AS n FROM read_parquet('*', union_by_name = true) GROUP BY 1"
    assert {row["event"]: row["n"] for row in query(out, sql)} == counts
    found = query(out, "SELECT hrtimer FROM 'timer_hrtimer_start.parquet'")
    assert [int(row["hrtimer"]) for row in found] == timer_addresses(mount)


def test_parquet_keeps_odd_names_and_wide_integers(ctffs, shell, tmp_path):
    need("duckdb")
    with ctffs.mount(awkward('../it\'s "x";').write(tmp_path / "trace")) as mount:
        shell(mount.path, TO_PARQUET)
    assert os.listdir(tmp_path / "zstd") == ['%2E.%2Fit\'s "x";.parquet']
    found = query(tmp_path / "zstd", "SELECT n::VARCHAR AS n, word FROM '*.parquet'")
    assert found == [{"n": str(TOP), "word": "007"}, {"n": "-1", "word": "NA"}]
