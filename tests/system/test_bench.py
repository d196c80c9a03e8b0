"""The benchmark runs and has its rows. What it measures is no concern of the tests."""

import os
import re
import sys

import pytest

from support import samples
from support.run import PROGRAM, ROOT, need, need_fuse, tool

WHOLE_READS = [
    "all text, cold",
    "all text, index on disk",
    "one class as CSV, cold",
    "one class as CSV, index on disk",
]
SEEKS = ["the last line, index on disk", "a random 4 KiB read, index on disk"]
ROWS = [*WHOLE_READS, "a 10 ms window, cold", *SEEKS]
SPAN_ROWS = [
    "all system calls, cold",
    "all statistics, cold",
    "all statistics, index on disk",
    "CPU time by thread, cold",
    "a 10 ms window of system calls, index on disk",
    "thread states, cold",
    "I/O by file, cold",
    "a 10 ms window of I/O, index on disk",
]
TIME, RATIO = r"[\d.]+ m?s", r"[\d.,]+x"


@pytest.fixture
def bench(tmp_path):
    need_fuse()
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run(*flags, status=0):
        """What it prints, errors last."""
        command = [sys.executable, ROOT / "tests/bench/bench", "--ctffs", PROGRAM, "--size=64K"]
        command += ["--runs=1", "--peer-runs=0", *flags]
        env = os.environ | {"TMPDIR": str(scratch)}
        text = tool("sh", "-c", 'exec "$@" 2>&1', "sh", *command, env=env, status=status).decode()
        assert not os.listdir(scratch)
        return text

    return run


def tables(text):
    """{title: {row's name: its other cells}}"""
    result = {}
    for section in text.split("\n## ")[1:]:
        rows = [line[2:-2].split(" | ") for line in re.findall(r"^\| .*", section, re.MULTILINE)]
        assert {len(row) for row in rows} == {len(rows[0])}
        result[section.partition("\n")[0]] = {name: cells for name, *cells in rows[1:]}
    return result


def test_beside_babeltrace(bench):
    need("babeltrace2")
    text = bench("--peer-runs=1")
    assert text.startswith("- Hardware: ")
    table, spans = tables(text)["Synthetic trace"], tables(text)["Spans"]
    assert (list(table), list(spans)) == (ROWS, SPAN_ROWS)
    timeline = tables(text)["Timeline"]
    assert list(timeline) == ["all of it, cold", "a 10 ms window, index on disk"]
    path = tables(text)["Critical path"]
    assert list(path) == list(timeline)
    for cells in [*(table | spans | timeline).values(), *path.values()]:
        assert re.fullmatch(rf"{TIME} {TIME} \(babeltrace2?\) {RATIO}", " ".join(cells))


def test_parquet_and_queries(bench):
    need("duckdb")
    found = tables(bench())
    assert list(found["Parquet"]) == [
        "one class, cold",
        "one class, index on disk",
        "every class, cold",
    ]
    assert list(found["Queries"]) == ["the whole table", "a 10 ms window"]
    for cells in found["Queries"].values():
        assert re.fullmatch(f"{TIME} {TIME} {RATIO}", " ".join(cells))


def test_further_tables(bench):
    found = tables(bench("--skip-main", "--streams", "--big-endian", "--ctf2", "--scale=256K"))
    assert "index size" in found["Scale"] and "peak resident memory" in found.pop("Scale")
    assert len(found) == 3 and all(list(table) == ROWS for table in found.values())


def test_threads(bench):
    need("taskset")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one CPU")
    assert list(tables(bench("--skip-main", "--threads"))["Threads"]) == WHOLE_READS


def test_direct_io(bench):
    need("mawk")
    counters = [f"all text through {name}, index on disk" for name in ("grep", "mawk", "sed")]
    table = tables(bench("--skip-main", "--direct-io"))["Direct I/O"]
    assert list(table) == WHOLE_READS + counters


def test_a_given_trace(bench, tmp_path):
    trace = samples.ticks().write(tmp_path / "ticks")
    assert "`tick`: 16 events" in bench("--trace", trace)
    assert "`note`: 8 events" in bench("--trace", trace, "--event=note")
    assert "no tock event" in bench("--trace", trace, "--event=tock", status=1)


@pytest.mark.parametrize("peer", ["true", "false"])
def test_a_peer_that_prints_too_little_gives_no_ratio(bench, peer):
    text = bench("--peer-runs=1", "--peer", peer)
    assert f"left out for the whole trace: {peer}" in text
    assert [cells[1:] for cells in tables(text)["Synthetic trace"].values()] == [["-", "-"]] * 7


def test_shapes(tmp_path):
    need_fuse()
    command = [sys.executable, ROOT / "tests/bench/shapes", "--ctffs", PROGRAM, "--times=0.002"]
    rows = tool(*command, env=os.environ | {"TMPDIR": str(tmp_path)}).decode().splitlines()[2:]
    assert rows[0].startswith("| 2 chunks of 1,000 classes | all text |")
    assert all(re.search(rf"\| {TIME} \| \d+ MiB \|$", row) for row in rows)
    assert not os.listdir(tmp_path)
