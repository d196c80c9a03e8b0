"""The Python package: its tables, its messages, and the recipes that need pyarrow."""

import errno
import re
import tarfile
from collections import Counter
from contextlib import ExitStack

import pytest

from support import package, samples
from support.fields import U32, String, Struct
from support.recipes import recipe
from support.run import ROOT, python_with
from support.trace import Trace

NAMES = [
    "ns::tick",
    "a::b::c",
    "a::B::C",
    "a/b",
    "-x=1",
    "100%",
    "%41",
    "..",
    "$(x) 'y'",
    "x" * 300,
]
NAMES += ["a*", "a?[b]", "new\nline", "é"]
WORDS = ["/bin/sh", "50%", "a,b", "--help", "x::y"]

# For each call, its rows or its error, and its warnings.
CALLS = """
import ctffs, warnings
result = []
for function, arguments, keywords in calls:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ctffs.TraceWarning)
        try:
            outcome = {"rows": getattr(ctffs, function)(*arguments, **keywords).to_pylist()}
        except (OSError, ValueError) as error:
            outcome = {"error": str(error), "errno": getattr(error, "errno", None)}
    assert {(w.category, w.filename) for w in caught} <= {(ctffs.TraceWarning, "<string>")}
    result.append(outcome | {"warnings": [str(w.message) for w in caught]})
"""


def read(*arguments, **keywords):
    return "read", arguments, keywords


def spans(*arguments, **keywords):
    return "spans", arguments, keywords


def table(*arguments, **keywords):
    return "table", arguments, keywords


def column(outcome, name="n"):
    assert "rows" in outcome, outcome
    return [row[name] for row in outcome["rows"]]


@pytest.fixture
def python(site, ctffs):
    return lambda script, **names: package.run(site, ctffs.env, script, **names)


@pytest.fixture
def outcomes(python):
    return lambda *calls, **names: python(CALLS, calls=calls, **names)


@pytest.fixture(params=["trace", "mount"])
def opened(request, ctffs):
    """Gives a trace as it is, or else its mount."""
    with ExitStack() as stack:
        if request.param == "trace":
            yield lambda trace: trace
        else:
            yield lambda trace: stack.enter_context(ctffs.mount(trace)).path


@pytest.fixture
def odd(tmp_path):
    """An event for each of NAMES, then a `word` for each of WORDS, numbered by `n`."""
    trace = Trace()
    events = [trace.event_class(name, Struct(n=U32))(n, n=n) for n, name in enumerate(NAMES)]
    word = trace.event_class("word", Struct(n=U32, text=String()))
    trace.event_class("unused", Struct(n=U32))
    events += [word(100 + n, n=n, text=text) for n, text in enumerate(WORDS)]
    trace.stream("s").packet(events)
    return trace.write(tmp_path / "-a trace")


def test_pip_installs_a_typed_package_of_the_programs_version(site, ctffs):
    version = ctffs.run("--version").stdout.decode().split()[1]
    assert sorted(path.name for path in site.iterdir()) == ["ctffs", f"ctffs-{version}.dist-info"]
    assert (site / "ctffs/py.typed").exists()


def test_names_and_values_stay_text(outcomes, opened, odd):
    place = opened(odd)
    tests = [f"text:eq:{text.replace(',', '%2C')}" for text in WORDS]
    *found, unused = outcomes(
        *(read(place, name) for name in NAMES),
        *(read(place, "word", where=test) for test in tests),
        read(place, "unused"),
    )
    assert [column(outcome, "event") for outcome in found[: len(NAMES)]] == [[n] for n in NAMES]
    assert [column(outcome, "text") for outcome in found[len(NAMES) :]] == [[w] for w in WORDS]
    assert unused == {"rows": [], "warnings": []}


def test_narrowing(outcomes, opened, tmp_path):
    place = opened(samples.ticks().write(tmp_path / "trace"))
    ticks = [n for n in range(24) if n % 3 != 2]
    found = outcomes(
        read(place, "tick", window=".."),
        read(place, "tick", window="50 NS..+50ns"),
        read(place, "tick", where=["n:gt:3", "n:lt:10"], under="/streams/cpu1/"),
    )
    assert [column(outcome) for outcome in found] == [ticks, [6, 7, 9], [7, 9]]


def test_windows_as_numbers(outcomes, python, opened, tmp_path):
    trace = samples.ticks().write(tmp_path / "trace")
    place, start = opened(trace), trace.events()[0].time_ns
    found = outcomes(
        read(place, "tick", window=(6e-8, 1e-7)),
        read(place, "tick", window=(-1, 3e-8)),
        read(place, "tick", window=(2.1e-7, None)),
        read(place, "tick", time_ns=(start + 60, start + 91)),
        read(place, "tick", time_ns=(None, start + 90), window=(6e-8, 1)),
    )
    assert [column(each) for each in found] == [[6, 7, 9], [0, 1], [21, 22], [6, 7, 9], [6, 7]]
    script = """if True:
        import ctffs, numpy
        result = [ctffs.url("e", window=numpy.array([0.1, 2]), time_ns=numpy.array([1, 2**62 + 1]))]
        try:
            ctffs.url("e", time_ns=(1.7e18, None))
        except TypeError:
            result.append("refused")
    """
    windows = f"time/@1..@{2**62 + 1}/time/100000000ns..2000000000ns"
    assert python(script) == [f"ctffs://{windows}/parquet/e.parquet", "refused"]


def test_columns(outcomes, odd):
    two, one, wrong = outcomes(
        *(read(odd, "word", columns=names) for names in (["text", "n"], "text", ["n", "txet"]))
    )
    assert [list(row.items()) for row in two["rows"]] == [
        [("text", text), ("n", n)] for n, text in enumerate(WORDS)
    ]
    assert one["rows"] == [{"text": text} for text in WORDS]
    assert "no column `txet`" in wrong["error"] and "n, text" in wrong["error"]


def test_classes(python, opened, odd):
    script = """if True:
        import ctffs
        result = ctffs.classes(trace), ctffs.classes(trace, under="where/text:eq:--help")
    """
    found, narrowed = python(script, trace=opened(odd))
    assert (sorted(found), narrowed) == (sorted([*NAMES, "word"]), ["word"])


def test_listed_tables_open(python, opened, ctffs, example):
    script = """if True:
        import ctffs
        paths = ctffs.tables(trace)
        rows = {path: len(ctffs.table(trace, path, window=(0, 0.1))) for path in paths}
        result = paths, rows
    """
    paths, counts = python(script, trace=opened(example))
    assert {"spans/syscalls", "spans/running", "profile/threads", "profile/spans"} <= set(paths)
    assert counts["spans/syscalls"]
    for path, count in counts.items():
        assert count == len(ctffs.rows(example, f"time/..100ms/{path}.csv")), path


def test_open_spans(python, opened, ctffs, example):
    script = """if True:
        import ctffs
        table = ctffs.spans(trace, "syscalls", open=True, window=(0, 0.1))
        result = table.select(["tid", "name", "duration_ns"]).to_pylist()
    """
    want = ctffs.records(example, "time/..100ms/spans/open/syscalls.jsonl")
    want = [{name: row[name] for name in ("tid", "name", "duration_ns")} for row in want]
    assert python(script, trace=opened(example)) == want != []


def test_error_numbers_are_those_of_a_mount(outcomes, opened, odd):
    place = opened(odd)
    found = outcomes(
        read(place, "wort"),
        read(place, "word", window="soon"),
        read(place, "word", where="nothing:eq:1"),
        read(place, "word", window=": is a directory;"),
        table(place, "README.txt/x"),
    )
    codes = [errno.ENOENT, errno.EINVAL, errno.EINVAL, errno.EINVAL, errno.ENOTDIR]
    assert [outcome["errno"] for outcome in found] == codes
    assert not any("ctffs: errno" in outcome["error"] for outcome in found)


def test_directories_in_a_mount(outcomes, ctffs, tmp_path):
    with ctffs.mount(samples.ticks().write(tmp_path / "trace")) as mount:
        (tmp_path / "link").symlink_to(mount / "where/n:lt:4")
        narrowed, converted, malformed, with_options = outcomes(
            read(tmp_path / "link", "tick", where="n:gt:0"),
            read(mount / "ctf2", "tick", where="n:lt:2"),
            read(mount / "time/soon", "tick"),
            read(mount.path, "tick", options="shift=+1s"),
        )
    assert (column(narrowed), column(converted)) == ([1, 3], [0, 1])
    assert "a window is" in malformed["error"]
    assert "is a mount" in with_options["error"]


def test_options(outcomes, odd, tmp_path):
    index = tmp_path / "a,b\\c"
    forms = [
        "shift=+1s,index=none",
        "-o index=none -o shift=+1s",
        ["index=none", "shift=+1s"],
        {"index": index, "shift": "+1s", "follow": False},
        {"shift": ["+3s", "-2s"], "sync": True},
    ]
    plain, *shifted, wrong = outcomes(
        *(read(odd.path.name, "word", options=form) for form in [(), *forms, "threads=0"]),
        cwd=tmp_path,
    )
    later = [time + 10**9 for time in column(plain, "time_ns")]
    assert [column(outcome, "time_ns") for outcome in shifted] == [later] * len(forms)
    assert index.exists()
    assert "threads must be" in wrong["error"]


def test_archive(outcomes, odd, tmp_path):
    with tarfile.open(tmp_path / "trace.tar.gz", "w:gz") as archive:
        archive.add(odd, "trace")
    (outcome,) = outcomes(read(tmp_path / "trace.tar.gz", "word"))
    assert column(outcome, "text") == WORDS


def test_refusals_have_the_programs_words(outcomes, opened, odd):
    place = opened(odd)
    name, window, test, dots = outcomes(
        read(place, "wort"),
        read(place, "word", window="soon"),
        read(place, "word", where="n=1"),
        read(place, "word", where=".."),
    )
    assert name["errno"] == errno.ENOENT and "`word.parquet`" in name["error"]
    assert "a window is" in window["error"]
    assert "n:eq:1" in test["error"]
    assert "a test is" in dots["error"]


def test_missing_program(outcomes, python, odd):
    (outcome,) = outcomes(read(odd, "word", program="no-such-ctffs"))
    assert "the ctffs program was not found as `no-such-ctffs`" in outcome["error"]
    script = """if True:
        import pandas
        try:
            pandas.read_parquet("ctffs://parquet/word.parquet", storage_options=options)
        except OSError as error:
            result = str(error)
    """
    assert python(script, options={"trace": odd, "program": "no-such-ctffs"}) == outcome["error"]


def test_warnings(outcomes, opened, tmp_path):
    trace = Trace()
    tick, stream = trace.event_class("tick", Struct(n=U32)), trace.stream("s")
    stream.packet([tick(1, n=1)])
    stream.packet([tick(2, n=2)], events_discarded=7)
    trace.write(tmp_path / "trace")
    with (tmp_path / "trace/s").open("ab") as file:
        file.write(b"garbage")
    place = opened(trace)
    whole, late = outcomes(read(place, "tick"), read(place, "tick", window="1h.."))
    assert (column(whole), column(late)) == ([1, 2], [])
    assert len(whole["warnings"]) == 2
    assert "lost 7 events" in str(whole["warnings"]) and "ctffs check" in str(whole["warnings"])
    assert "starts after the last event" in str(late["warnings"])


def test_spans(outcomes, opened, ctffs, example):
    place, pair = opened(example), "irq_handler_entry..irq_handler_exit"
    paths = ["where/ret:lt:0/spans/syscalls", f"spans/{pair}"] + 3 * [f"spans/by/irq/{pair}"]
    found = outcomes(
        spans(place, "syscalls", where="ret:lt:0"),
        spans(place, pair),
        spans(place, pair, by=["irq"]),
        spans(place, f"by/irq/{pair}"),
        table(place, f"spans/by/irq/{pair}.csv"),
    )
    for outcome, path in zip(found, paths, strict=True):
        durations = [int(row["duration_ns"]) for row in ctffs.rows(example, f"{path}.csv")]
        assert durations and column(outcome, "duration_ns") == durations


def test_urls(python, opened, odd):
    script = """if True:
        import dask.dataframe, pandas
        def events(reader, url):
            frame = reader.read_parquet(url, storage_options={"trace": trace})
            return list(dask.compute(frame.event)[0])
        typed = ["ctffs://parquet/ns::tick.parquet", "ctffs://parquet/a::B::C.parquet"]
        result = [events(pandas, typed[0]), events(dask.dataframe, typed)]
        result.append(events(dask.dataframe, "ctffs://where/event:glob:a::*/parquet/*.parquet"))
        import ctffs
        result += [events(pandas, ctffs.url(name)) for name in names]
    """
    one, several, matched, *escaped = python(script, trace=opened(odd), names=NAMES)
    assert (one, sorted(several)) == (["ns::tick"], ["a::B::C", "ns::tick"])
    assert sorted(matched) == ["a::B::C", "a::b::c"]
    assert escaped == [[name] for name in NAMES]


def test_recipes(python, ctffs, example):
    python_with("polars")
    script = recipe("pandas") + recipe("Polars")
    script += "result = timers.hrtimer.tolist(), [t.value for t in timers.index], turns.rows()"
    with ctffs.mount(example) as mount:
        addresses, times, turns = python(script, cwd=mount.path)
        timers = mount.records("events/timer_hrtimer_start.jsonl")
        switches = mount.records("time/..1s/events/sched_switch.jsonl")
    assert addresses == [record["payload"]["hrtimer"] for record in timers]
    assert times == [record["time_ns"] for record in timers]
    assert dict(turns) == Counter(record["payload"]["next_comm"] for record in switches)


def test_page(python, ctffs, example):
    page = (ROOT / "docs/python.md").read_text()
    tables, urls = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    script = f"{urls}result = [len(switches)]\n{tables}result += len(switches), len(calls)"
    paths = [
        "time/1s..2s/events/sched_switch.csv",
        "time/1s..2s/where/prev_tid:gt:0/events/sched_switch.csv",
        "where/duration_ns:gt:100000/spans/syscalls.csv",
    ]
    counts = [len(ctffs.rows(example, path)) for path in paths]
    assert all(counts) and python(script, trace=example) == counts
