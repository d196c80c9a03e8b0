"""hosts/NAME/, on simulated machines that use the same thread ids."""

import errno
import os
import uuid

import pytest

from support import package
from support.fields import U32, Struct
from support.recording import Recording
from support.run import records, rows, tool
from support.trace import Trace

HOSTS = ["host0", "host1"]


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    return Recording("two-hosts", steps=500).write(tmp_path_factory.mktemp("two"))


@pytest.fixture(scope="module")
def mount(shared_ctffs, two):
    with shared_ctffs.mount(two) as mount:
        yield mount


def of_host(found, host, column="stream"):
    own = [row for row in found if row[column].startswith(f"{host}/")]
    assert 0 < len(own) < len(found)
    return own


@pytest.mark.parametrize("host", HOSTS)
def test_events_and_spans_are_those_of_its_streams(mount, two, host):
    spans = [f"spans/{table}.jsonl" for table in two.tables]
    for name in "all/events.jsonl", "events/sched_switch.jsonl", *spans:
        assert mount.records(f"hosts/{host}/{name}") == of_host(mount.records(name), host), name
    assert mount.list(f"hosts/{host}/streams") == [host]
    assert mount.list(f"hosts/{host}/info/metadata") == [host]
    streams = rows(mount.read(f"hosts/{host}/info/streams.csv"))
    assert streams == of_host(rows(mount.read("info/streams.csv")), host)


@pytest.mark.parametrize("host", HOSTS)
def test_the_profile_is_that_of_its_traces_alone(shared_ctffs, mount, two, host):
    for name in "profile/spans.csv", "profile/stacks.folded":
        alone = shared_ctffs.cat(two.path / host, name)
        assert alone and mount.read(f"hosts/{host}/{name}") == alone
    name = "profile/threads.jsonl"
    assert mount.records(f"hosts/{host}/{name}") == of_host(mount.records(name), host, "trace")


def test_a_thread_is_that_of_the_host_in_either_order(mount):
    both = mount.records("threads/100/all/events.jsonl")
    for host in HOSTS:
        for path in f"hosts/{host}/threads/100", f"threads/100/hosts/{host}":
            assert mount.records(f"{path}/all/events.jsonl") == of_host(both, host)


def test_a_thread_of_another_host_is_refused(ctffs, tmp_path):
    for name, tid in ("a", 5), ("b", 6):
        trace = Trace(env={"hostname": name}, event_context=Struct(tid=U32))
        event = trace.event_class("tick")(1)
        event.common = {"tid": tid}
        trace.stream("s").packet([event])
        trace.write(tmp_path / name)
    assert len(ctffs.records(tmp_path, "hosts/b/threads/6.jsonl")) == 1
    done = ctffs.run("cat", tmp_path, "hosts/a/threads/6.jsonl", status=1)
    assert b"the host has no thread `6`" in done.stderr


def test_parquet_through_python(site, shared_ctffs, mount, two):
    script = """if True:
        import ctffs
        columns = ["time_ns", "stream"]
        table = ctffs.read(trace, "sched_switch", host="host1/kernel", columns=columns)
        result = table.to_pylist()
    """
    wanted = mount.records("hosts/host1/events/sched_switch.jsonl")
    got = package.run(site, shared_ctffs.env, script, trace=two.path)
    assert got == [{"time_ns": row["time_ns"], "stream": row["stream"]} for row in wanted]


@pytest.mark.parametrize("kind", ["ctf", "ctf2"])
@pytest.mark.parametrize("window", ["", "time/2us..5us/"])
def test_a_copy_has_its_events(shared_ctffs, mount, tmp_path, kind, window):
    under = f"{window}hosts/host1"
    assert mount.list(f"{under}/{kind}") == ["host1"]
    tool("cp", "-r", "--no-preserve=mode", mount / under / kind, tmp_path)
    got = shared_ctffs.cat(tmp_path / kind, "all/events.txt")
    assert got and got == mount.read(f"{under}/all/events.txt")


def test_the_timeline_has_only_its_threads(mount):
    for host, other in HOSTS, reversed(HOSTS):
        data = mount.read(f"hosts/{host}/profile/timeline.pftrace")
        assert f"{host}: ".encode() in data and other.encode() not in data


def test_listings_end(ctffs, mount, example):
    assert mount.list("hosts") == HOSTS
    assert "hosts" in mount.list() and "hosts" not in mount.list("hosts/host0")
    assert mount.errno("hosts/host0/streams/host1/kernel/chan_0.txt") == errno.ENOENT
    walked = {path for path, _, _ in os.walk(mount.path)}
    assert str(mount / "hosts/host1/ctf/host1/ust") in walked
    (only,) = ctffs.ls(example, "hosts")
    assert "hosts" not in ctffs.ls(example)
    assert ctffs.cat(example, f"hosts/{only}/all/events.txt") == ctffs.cat(example)


def test_names(ctffs, tmp_path):
    hostnames = {"x/1": "twin", "x/2": "twin", "deep/er": "b", "b": None, "odd": "a/b %"}
    for directory, name in hostnames.items():
        trace = Trace(env={"hostname": name} if name else {}, uuid=uuid.uuid4())
        trace.stream("s").packet([trace.event_class("tick")(1)])
        trace.write(tmp_path / directory)
    listed = {"x%2F1": "x/1", "x%2F2": "x/2", "b": "deep/er", "b%2F": "b", "a%2Fb %25": "odd"}
    assert ctffs.ls(tmp_path, "hosts") == sorted(listed)
    for name, directory in (listed | {"deep": "deep/er", "deep%2fer": "deep/er"}).items():
        (event,) = records(ctffs.cat(tmp_path, f"hosts/{name}/all/events.jsonl"))
        assert event["stream"] == f"{directory}/s"
    for name, cause in ("twin", b"several hosts"), ("x", b"several hosts"), ("y", b"no host `y`"):
        refusal = ctffs.run("ls", tmp_path, f"hosts/{name}", status=1).stderr
        assert cause in refusal and b"`x%2F1`" in refusal
