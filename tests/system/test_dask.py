"""The fsspec filesystem, alone and on real Dask clusters on this machine.

The system's Dask has no pyarrow, and reads CSV. The other reads Parquet.
"""

import importlib.util
import io
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import package, samples
from support.fields import U32, Struct
from support.recipes import recipe
from support.run import PROGRAM, TIMEOUT, parse_status, tool

SWITCHES = "events/sched_switch.csv"
TWO_WORKERS = {
    "host": "127.0.0.1",
    "n_workers": 2,
    "threads_per_worker": 1,
    "processes": True,
    "dashboard_address": None,
    # Even with no dashboard, the scheduler has an HTTP port.
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}

pytestmark = pytest.mark.filterwarnings("ignore:ctffs. the tracer lost")


@pytest.fixture(scope="module")
def module(site):
    """With the installed package on the path, which workers inherit."""
    pytest.importorskip("fsspec")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        # fsspec reads entry points as it is imported, which another test may have done.
        importlib.import_module("fsspec").process_entries()
        yield importlib.import_module("ctffs.filesystem")


@pytest.fixture
def fs(module, example, tmp_path):
    return module.CtffsFileSystem(example, tmp_path / "a,b\\c.sqlite", PROGRAM)


def test_listings(fs, ctffs, example):
    assert sorted(fs.ls("/", detail=False)) == ctffs.ls(example)
    assert os.path.isfile(fs.index)
    entry = {"name": SWITCHES, "size": len(ctffs.cat(example, SWITCHES)), "type": "file"}
    assert entry in fs.ls("ctffs://events/")
    assert fs.ls(SWITCHES) == [entry] == [fs.info(f"/{SWITCHES}")]
    assert {"name": "events", "size": 0, "type": "directory"} in fs.ls("")
    assert fs.isdir("time/1s..2s") and fs.isdir("where") and fs.isdir("")
    names = [name for name in example.answers["counts"] if name.startswith("irq_")]
    assert fs.glob("events/irq_*.csv") == [f"events/{name}.csv" for name in names]


def test_ranges(fs, ctffs, example):
    path = "time/1s..+100ms/all/events.txt"
    data = ctffs.cat(example, path)
    assert fs.cat_file(path) == data
    for start, end in (0, 1), (1, 5000), (-100, None), (len(data) - 1, len(data) + 9):
        assert fs.cat_file(path, start, end) == data[start:end]
    with fs.open(path, block_size=20_000) as file:
        assert list(file) == data.splitlines(keepends=True)


def test_a_filter_pattern_is_not_expanded(fs):
    path = "where/next_comm:glob:p*/events/sched_switch.csv"
    assert fs.glob(path) == [path]


@pytest.mark.parametrize(
    "directory", ["where/event:glob:irq_*", "time/[22:30:01]..+1s", "time/1s..2s/where/irq:glob:*"]
)
def test_glob_in_a_narrowed_directory(fs, directory):
    paths = [f"{directory}/events/irq_handler_{end}.csv" for end in ("entry", "exit")]
    assert fs.glob(f"ctffs://{directory}/events/irq*.csv") == paths
    assert fs.glob(f"{directory}/ev*/irq*.csv", detail=True) == {p: fs.info(p) for p in paths}


def test_glob_of_windows(fs):
    windows = [path.removesuffix(".csv") for path in fs.glob("time/0[12]00ms*.csv")]
    assert len(windows) == 2
    assert fs.glob("time/0[12]00ms*/events/sched_sw*.csv") == [f"{w}/{SWITCHES}" for w in windows]
    assert fs.glob("streams/none/time/1s..2s/*") == []
    with pytest.raises(OSError, match="time/soon..1s: "):
        fs.glob("time/soon..1s/events/*.csv")


def test_colons_in_a_url(module, tmp_path):
    import fsspec

    trace = samples.single(Struct(n=U32), [{"n": 7}], name="a::B::c").write(tmp_path / "trace")
    options = {"trace": trace.path, "index": "none", "program": PROGRAM}
    escaped = module.CtffsFileSystem(**options).unstrip_protocol("events/a::B::c.csv")
    assert "::" not in escaped
    for url in "ctffs://events/a::B::c.csv", escaped:
        with fsspec.open(url, **options) as file:
            assert file.read().endswith(b",a::B::c,7\n")


def test_errors(fs):
    with pytest.raises(FileNotFoundError):
        fs.info("events/none.csv")
    with pytest.raises(FileNotFoundError, match="did you mean"):
        fs.info("events/sched_swich.csv")
    with pytest.raises(IsADirectoryError):
        fs.open("events")
    with pytest.raises(OSError, match="a window is"):
        fs.open("time/soon.csv")
    with pytest.raises(OSError, match="Read-only"):
        fs.open(SWITCHES, "wb")


# Each way to read through a cache gives the last cell of the table.
CACHED = """
import fsspec, os, shutil
path = "events/e.csv"
url = f"{cache}::ctffs://{path}"

def ways(trace, options=()):
    ctffs = {"trace": trace, "index": "none", "program": program, "options": options}
    storage = {"cache_storage": f"{home}/cache"}
    chain = {"ctffs": ctffs, cache: storage}
    split, found = fsspec.core.url_to_fs(url, **chain)
    made = fsspec.filesystem(cache, fs=fsspec.filesystem("ctffs", **ctffs), **storage)
    def whole(opened):
        # With blockcache, fsspec 2022 cannot open a list at once, whatever the filesystem.
        opened = opened[0] if cache == "blockcache" and isinstance(opened, list) else opened
        with opened as file:
            return (file[0] if isinstance(file, list) else file).read()
    return [
        lambda: whole(fsspec.open(url, **chain)),
        lambda: whole(fsspec.open_files([url], **chain)),
        lambda: whole(fsspec.open_files(url.replace("e.csv", "*.csv"), **chain)),
        lambda: whole(split.open(found)),
        lambda: whole(made.open(path)),
        lambda: made.cat_file(path),
        lambda: next(iter(made.cat([path]).values())),
    ]

def rows(ways):
    (text,) = {way().decode() for way in ways}
    cells = text.split()[-1].split(",")
    return [int(cells[0]), int(cells[-1])]

a = ways(f"{home}/a")
result = [rows(a), rows(ways(f"{home}/b")), rows(ways(f"{home}/a", "shift=+5ns"))]
stored = sorted(os.listdir(f"{home}/cache"))
assert rows(a) == result[0] and sorted(os.listdir(f"{home}/cache")) == stored
for name in os.listdir(f"{home}/a"):
    shutil.copy2(f"{home}/b/{name}", f"{home}/a/{name}")
result.append(rows(a))
"""


@pytest.mark.parametrize("cache", ["simplecache", "filecache", "blockcache"])
@pytest.mark.parametrize("fsspec", ["system", "latest"])
def test_a_cache_gives_each_trace_its_own_table(module, site, ctffs, tmp_path, cache, fsspec):
    """The traces have the same sizes and dates, and in the end one is written over the other."""
    for name, n in ("a", 1), ("b", 2):
        trace = samples.single(Struct(n=U32), [{"n": n}], name="e").write(tmp_path / name)
        for path in trace.path.iterdir():
            os.utime(path, (1700000000, 1700000000))
    time = trace.events()[0].time_ns
    names = {"cache": cache, "home": tmp_path, "program": PROGRAM}
    if fsspec == "system":
        exec(CACHED, names)
    else:
        names["result"] = package.run(site, ctffs.env, CACHED, **names)
    assert names["result"] == [[time, 1], [time, 2], [time + 5, 1], [time, 2]]


def test_a_cache_follows_the_files_that_options_name(module, tmp_path):
    import fsspec

    trace = samples.single(Struct(n=U32), [{"n": 7}], name="e").write(tmp_path / "trace")
    metadata, text = tmp_path / "a,b", (trace.path / "metadata").read_text()
    ctffs = {"trace": trace.path, "index": "none", "program": PROGRAM}
    ctffs["options"] = {"metadata": metadata}
    for name in "n", "m":
        metadata.write_text(re.sub(r"\b_?n;", f"{name};", text))
        with fsspec.open("simplecache::ctffs://events/e.csv", ctffs=ctffs) as file:
            assert file.readline().endswith(f",{name}\n".encode())


def test_a_cache_refuses_what_it_could_not_tell_apart(module, site, ctffs, tmp_path):
    trace = samples.ticks().write(tmp_path / "trace")
    script = """if True:
        import fsspec
        result = []
        for place in mount, trace:
            fs = fsspec.filesystem("simplecache", fs=fsspec.filesystem("ctffs", trace=place))
            try:
                fs.cat_ranges(["all/events.csv"], [0], [9]) if result else fs.open("all/events.csv")
            except ValueError as error:
                result.append(str(error))
    """
    with ctffs.mount(trace) as mount:
        mounted, ranges = package.run(site, ctffs.env, script, mount=mount.path, trace=trace)
    assert "is a mount" in mounted and "url_to_fs" in ranges


@dataclass
class Cluster:
    client: object
    home: Path

    def options(self):
        return {"trace": "$TRACE_COPY", "index": str(self.home / "index.sqlite"), "threads": 1}


@pytest.fixture(scope="module")
def cluster(module, large, tmp_path_factory):
    """Two worker processes. They see a copy of the trace, and this process the original."""
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("pandas")
    home = tmp_path_factory.mktemp("dask")
    (home / "ctffs").symlink_to(PROGRAM)
    tool("cp", "-a", large, home / "copy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{home}:{os.environ['PATH']}")
        env = os.environ | {"out": str(home), "trace": os.fspath(large)}
        tool("sh", "-ec", recipe("Dask", "chmod"), env=env)
        patch.setenv("TRACE_COPY", str(home / "copy"))
        with (
            distributed.LocalCluster(**TWO_WORKERS, local_directory=str(home / "workers")) as local,
            distributed.Client(local, timeout=TIMEOUT) as client,
        ):
            patch.setenv("TRACE_COPY", os.fspath(large))
            yield Cluster(client, home)


def test_a_cluster_gives_the_answer_of_one_process(cluster, ctffs, large):
    import pandas

    options = cluster.options()
    index = Path(options["index"])
    before = index.read_bytes()
    assert not any(cluster.client.run(importlib.util.find_spec, "pyarrow").values())
    names = dict(options)
    exec(recipe("Without pyarrow", "dask").replace('"64MB"', '"500kB"'), names)
    switches = names["switches"]
    assert switches.npartitions >= 4

    whole = pandas.read_csv(io.BytesIO(ctffs.cat(large, SWITCHES, options="index=none")))
    assert len(whole) == large.answers["counts"]["sched_switch"]
    assert names["turns"].to_dict() == whole.next_comm.value_counts().to_dict()
    assert switches.compute().reset_index(drop=True).equals(whole[["time_ns", "next_comm"]])

    readers = switches.map_partitions(lambda _: pandas.Series([os.getpid()]), meta=(None, int))
    assert set(readers.compute()) <= set(cluster.client.run(os.getpid).values()) - {os.getpid()}
    assert index.read_bytes() == before
    assert list(cluster.home.glob("index*")) == [index]


def test_workers_do_not_index_again(cluster, module, ctffs, large):
    def status(fs):
        """That of a run which has just read from an offset, as workers do."""
        return fs.run("cat", ["--offset=1"], SWITCHES, ".ctffs/status").rpartition(b"\nrace: ")[2]

    options = cluster.options()
    reports = cluster.client.run(status, module.CtffsFileSystem(**options))
    assert len(reports) == 2
    for report in reports.values():
        assert report.startswith(os.fsencode(cluster.home / "copy"))
        assert parse_status(report)["units sized"] == 0

    # The counter does move, on a copy with another byte; and `ctffs index` tells the two apart.
    changed, setting = cluster.home / "changed", f"index={options['index']}"
    tool("cp", "-a", large, changed)
    data = (changed / "channel0_0").read_bytes()
    at = data.index(b"swapper", len(data) // 2)
    (changed / "channel0_0").write_bytes(data[:at] + b"S" + data[at + 1 :])
    with pytest.warns(UserWarning, match="indexing what it lacks in memory"):
        report = status(module.CtffsFileSystem(**options | {"trace": changed}))
    assert parse_status(report)["units sized"] > 0
    ctffs.run("index", "-o", setting, cluster.home / "copy")
    ctffs.run("index", "-o", setting, changed, status=1)


def test_a_cluster_reads_parquet_by_row_group(site, ctffs, tmp_path):
    trace = samples.make_trace(tmp_path / "trace", "--size", "32M")
    index = tmp_path / "index.sqlite"
    env = ctffs.env | {"out": str(tmp_path), "trace": os.fspath(trace)}
    env["PATH"] = f"{PROGRAM.parent}:{env['PATH']}"
    tool("sh", "-ec", recipe("Dask", "chmod"), env=env)
    before = index.read_bytes()
    script = """if True:
        import dask, distributed, fsspec, itertools, os, pandas, pyarrow.parquet
        # Dask would join as few row groups as these into one task.
        dask.config.set({"optimization.tune.active": False})
        with distributed.LocalCluster(**cluster) as local, distributed.Client(local) as client:
            assert "ctffs" not in sys.modules
            exec(recipe)
            parts = switches.map_partitions(
                lambda part: pandas.Series([[os.getpid(), len(part), int(part.time_ns.iloc[0])]]),
                meta=(None, object),
            )
            pids = client.run(os.getpid)
            result = {"turns": turns.to_dict(), "workers": list(pids.values()), "parts": []}
            # In turn, since the scheduler might give them all to one worker.
            for part, worker in zip(parts.partitions, itertools.cycle(pids)):
                result["parts"] += client.compute(part, workers=[worker]).result().tolist()
        with fsspec.open("ctffs://parquet/sched_switch.parquet", trace=trace, index=index) as file:
            footer = pyarrow.parquet.read_metadata(file)
        result["groups"] = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
    """
    cluster = TWO_WORKERS | {"local_directory": tmp_path / "workers"}
    names = {"trace": trace, "index": index, "recipe": recipe("Dask", "read_parquet")}
    result = package.run(site, env, script, cluster=cluster, **names)

    rows, groups = ctffs.rows(trace, SWITCHES, options=f"index={index}"), result["groups"]
    assert len(groups) >= 2 and sum(groups) == trace.answers["counts"]["sched_switch"]
    assert result["turns"] == Counter(row["next_comm"] for row in rows)
    readers, lengths, times = map(list, zip(*result["parts"]))
    assert lengths == groups
    assert times == [int(rows[sum(groups[:i])]["time_ns"]) for i in range(len(groups))]
    assert len(result["workers"]) == 2 and set(readers) == set(result["workers"])
    assert index.read_bytes() == before
