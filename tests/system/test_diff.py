"""ctffs diff: on synthetic traces whose figures are known, and on a program that LTTng records."""

import os
import subprocess

import pytest

from support import tracers
from support.recipes import recipe
from support.run import PROGRAM, TIMEOUT, records, rows, tool
from support.script import Script
from support.trace import Trace

HEADER = "table,name,count_a,count_b,total_ns_a,total_ns_b,p50_ns_a,p50_ns_b,p99_ns_a,p99_ns_b,"
HEADER += "change_ns"


def write(directory, **durations):
    """Spans of NAME_begin..NAME_end, one after the other, a microsecond apart."""
    trace, events = Trace(), []
    for name, lengths in durations.items():
        begin, end = (trace.event_class(f"{name}_{side}") for side in ("begin", "end"))
        for length in lengths:
            start = 500 * len(events)
            events += [begin(start), end(start + length)]
    trace.stream("s").packet(events)
    return trace.write(directory)


@pytest.fixture
def pair(tmp_path):
    a = write(tmp_path / "a", same=[10] * 30, up=[40] * 30, down=[100] * 29, gone=[7])
    b = write(tmp_path / "b", same=[10] * 30, up=[50] * 31, down=[60] * 29, new=[8, 9])
    return a, b


def diff(ctffs, *arguments, **options):
    return ctffs.run("diff", *arguments, **options)


def test_formats(ctffs, pair):
    figures = {
        "down": "29,29,2900,1740,100,60,100,60,-1160",
        "up": "30,31,1200,1550,40,50,40,50,350",
        "new": "0,2,0,17,,8,,9,17",
        "gone": "1,0,7,0,7,,7,,-7",
        "same": "30,30,300,300,10,10,10,10,0",
    }
    table = diff(ctffs, "--format", "csv", *pair).stdout
    lines = [f"{name}_begin..{name}_end,{name},{cells}" for name, cells in figures.items()]
    assert table.decode().splitlines() == [HEADER, *lines]
    found = records(diff(ctffs, *pair, "--format=JSONL").stdout)
    as_text = [{k: "" if v is None else str(v) for k, v in row.items()} for row in found]
    assert as_text == rows(table) and found[0]["change_ns"] == -1160
    assert diff(ctffs, *pair).stdout.decode().splitlines()[:4] == [
        " change  count A  count B  total A  total B  p50 A  p50 B  p99 A  p99 B  table                 name",  # noqa: E501
        "-1.16us       29       29    2.9us   1.74us  100ns   60ns  100ns   60ns  down_begin..down_end  down",  # noqa: E501
        " +350ns       30       31    1.2us   1.55us   40ns   50ns   40ns   50ns  up_begin..up_end      up",  # noqa: E501
        "  +17ns        0        2       0s     17ns      -    8ns      -    9ns  new_begin..new_end    new",  # noqa: E501
    ]


def test_names_stay_text(ctffs, tmp_path):
    trace = write(tmp_path, **{"a,b": [1], "\x1b[m": [2]})
    names = {row["name"] for row in ctffs.rows(trace, "profile/spans.csv")}
    assert {row["name"] for row in rows(diff(ctffs, "--format=csv", trace, trace).stdout)} == names
    assert "a,b" in names and b"\x1b" not in diff(ctffs, trace, trace).stdout


def test_fail_over_judges_medians_of_thirty(ctffs, pair, tmp_path):
    a, b = pair
    assert not diff(ctffs, "--fail-over", "25%", a, b).stderr
    for form in "text", "folded":
        done = diff(ctffs, "--fail-over", "24.9", "--format", form, a, b, status=3)
        assert done.stderr.endswith(b"the median of `up` has grown from 40ns to 50ns\n")
    # `down` grows this way round, but has only 29 spans.
    assert not diff(ctffs, "--fail-over", 0, b, a).stderr
    few = write(tmp_path / "few", up=[900])
    assert b"none was judged" in diff(ctffs, "--fail-over", 0, a, few).stderr


def test_archives_and_directories_of_mounts(ctffs, pair, tmp_path):
    a, b = pair
    wanted = diff(ctffs, a, b).stdout
    tool("tar", "czf", tmp_path / "b.tgz", "-C", b, ".")
    assert diff(ctffs, a, tmp_path / "b.tgz").stdout == wanted
    for _ in range(2):
        assert diff(ctffs, "-o", f"index={tmp_path}/index", a, b).stdout == wanted
    with ctffs.mount(a) as mount:
        assert diff(ctffs, mount.path, b).stdout == wanted
        assert diff(ctffs, mount / "ctf", b).stdout == wanted
        windows = mount / "time/..10us", mount / "time/10us..15us"
        found = rows(diff(ctffs, "--format=csv", *windows).stdout)
        counts = [(row["name"], row["count_a"], row["count_b"]) for row in found]
        assert counts == [("same", "10", "5")]
        assert b"profile/spans.jsonl" in diff(ctffs, mount / "streams/s", b, status=1).stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("a", "B, the run to compare with, is missing"),
        ("a b c", "one operand too many"),
        ("--format xml a b", "`xml` is not text"),
        *((f"--fail-over={n} a b", "not a percentage") for n in ("", "-1", "nan", "2,5", "inf")),
    ],
)
def test_usage(ctffs, arguments, cause):
    assert cause in diff(ctffs, *arguments.split(), status=2).stderr.decode()


def test_a_run_that_cannot_be_read_gives_no_table(ctffs, pair, tmp_path):
    done = diff(ctffs, "--fail-over=1", pair[0], tmp_path / "missing", status=1)
    assert not done.stdout and b"missing" in done.stderr


def test_rules_that_fit_only_one_run_name_the_other(ctffs, tmp_path):
    for run, event in ("old", "tick"), ("new", "tock"):
        script = Script()
        script(1, event, 100)
        script.write(tmp_path / run)
    (tmp_path / "rules").write_text('{"spans": {"beat": {"begin": "tick", "end": "tick"}}}')
    done = diff(ctffs, "-o", "rules=rules", "old", "new", status=1, cwd=tmp_path)
    assert done.stderr.startswith(b"ctffs: new: rules:1: no event class is named `tick`")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Traces from before and after lookup() was made to sleep for 30 ms."""
    home = tmp_path_factory.mktemp("slowdown")
    with tracers.lttng(home) as lttng:
        for name, flags in ("before", []), ("after", ["-DPAUSE_NS=30000000"]):
            program = home / f"{name}-build/server"
            program.parent.mkdir()
            source = tracers.PROGRAMS / "slowdown.c"
            tool("cc", "-g", "-finstrument-functions", *flags, "-o", program, source)
            lttng("create", name, "--output", home / name)
            lttng("enable-event", "-u", "lttng_ust_cyg_profile:*,lttng_ust_statedump:*")
            lttng("add-context", "-u", "-t", "vpid", "-t", "vtid", "-t", "procname")
            lttng("start")
            lttng.run("env", "LD_PRELOAD=liblttng-ust-cyg-profile.so", program)
            lttng("destroy")
    return home / "before", home / "after"


def test_a_planted_slowdown_comes_first_and_fails(ctffs, recorded):
    done = diff(ctffs, "--format=jsonl", "--fail-over=1000", *recorded, status=3)
    first, *others = records(done.stdout)
    assert (first["name"], first["count_a"], first["count_b"]) == ("lookup", 40, 40)
    assert {row["name"] for row in others} >= {"main", "serve", "parse", "reply"}
    assert b"`lookup`" in done.stderr
    diff(ctffs, "--fail-over=0", recorded[1], recorded[1])


def test_folded_has_both_runs_of_each_stack(ctffs, recorded):
    lines = diff(ctffs, "--format=folded", *recorded).stdout.decode().splitlines()
    joined = [line.rsplit(" ", 2) for line in lines]
    assert "server;main;serve;lookup" in [stack for stack, _, _ in joined]
    for side, trace in enumerate(recorded, 1):
        own = ctffs.cat(trace, "profile/stacks.folded").decode().splitlines()
        assert sorted(f"{row[0]} {row[side]}" for row in joined) == sorted(own)


def test_the_recipe_fails_the_job_and_keeps_its_files(ctffs, recorded, tmp_path):
    variables = {"before": recorded[0], "after": recorded[1], "out": tmp_path}
    env = ctffs.env | variables | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    command = ["bash", "-e", "-o", "pipefail", "-c", recipe("What got slower?")]
    done = subprocess.run(command, env=env, capture_output=True, timeout=TIMEOUT)
    assert done.returncode == 3, done.stderr
    assert rows((tmp_path / "diff.csv").read_bytes())[0]["name"] == "lookup"
    assert "lookup" in (tmp_path / "diff.svg").read_text()
