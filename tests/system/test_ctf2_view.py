"""ctf2/: the same trace with CTF 2 metadata, whole or cut."""

import json

import pytest

from support import expect
from support.fields import U8, Int, Struct
from support.fuzz import Fuzzer
from support.run import tool
from support.samples import ticks, write_tree
from support.trace import SIZES, Clock, Trace, write_files


def fragments(metadata, kind):
    nothing, *texts = metadata.split(b"\x1e")
    parsed = [json.loads(text) for text in texts]
    assert not nothing and (parsed[0]["type"], parsed[0]["version"]) == ("preamble", 2)
    return [fragment for fragment in parsed if fragment["type"] == kind]


def data_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file() and path.name != "metadata")
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


def stored(trace, packets):
    return b"".join((trace.path / p.file).read_bytes()[p.offset :][: p.size] for p in packets)


@pytest.mark.parametrize("seed", range(100, 112))
def test_random_traces_keep_their_events_and_bytes(ctffs, tmp_path, ctf, seed):
    trace = Fuzzer(seed, ctf).trace(events=20).write(tmp_path)
    copy = ctffs.copy_ctf2(trace)
    assert data_files(copy) == data_files(trace.path)
    ctffs.check_all(copy, trace.events())
    ctffs.run("check", copy)
    metadata = (copy / "metadata").read_bytes()
    assert len(fragments(metadata, "event-record-class")) == 6
    assert ctffs.cat(copy, "ctf2/metadata") == metadata


def test_view_can_be_read_in_place_and_needs_no_measuring(ctffs, example):
    with ctffs.mount(example) as mount:
        tool("ls", "-l", mount / "ctf2")
        expect.same_lines(ctffs.cat(mount / "ctf2"), ctffs.cat(example))
        assert mount.status()["units sized"] == 0


def test_cut_by_window(ctffs, tmp_path, ctf):
    trace = ticks(ctf, packets=8, size=256).write(tmp_path)
    begin, end = 1175, 1315
    copy = ctffs.copy_ctf2(trace, f"time/@{begin}..@{end}/")
    events = [event for event in trace.events() if begin <= event.time < end]
    ctffs.check_all(copy, events)
    ctffs.run("check", copy)


def test_cut_by_stream_and_window(ctffs, tmp_path):
    trace = ticks(packets=8).write(tmp_path)
    packets = trace.streams[1].packets
    assert data_files(ctffs.copy_ctf2(trace, "streams/cpu1/")) == {"cpu1": stored(trace, packets)}
    for path in "streams/cpu1/time/@1190..+1ns/", "time/@1190..+1ns/streams/cpu1/":
        ctffs.check_all(ctffs.copy_ctf2(trace, path), packets[2].events[1:2])


def test_cut_of_a_large_trace_has_the_whole_window(ctffs, large):
    first = large.answers["first_ns"]
    window = f"time/@{first + 20 * 10**9}..+1s"
    copy = ctffs.copy_ctf2(large, f"{window}/")
    assert sum(map(len, data_files(copy).values())) < 1 << 20
    want = ctffs.cat(large, f"{window}.txt")
    assert want
    expect.same_lines(ctffs.cat(copy), want)


def test_several_traces_keep_their_directories(ctffs, tmp_path):
    traces = {"kernel": ticks(1), "ust/uid/0": ticks(2, start=1001)}
    events = write_tree(tmp_path, traces)
    copy = ctffs.copy_ctf2(tmp_path)
    assert data_files(copy) == data_files(tmp_path)
    ctffs.check_all(copy, events)


def test_chunks_and_rotated_files_still_join(ctffs, tmp_path):
    trace = ticks(packets=4)
    for stream in trace.streams:
        for n, packet in enumerate(stream.packets):
            packet.file = f"chunk-{n // 2}/{stream.name}_{n % 2}"
    ctffs.check_all(ctffs.copy_ctf2(trace.write(tmp_path)), trace.events())


def test_clock_environment_and_identity(ctffs, tmp_path):
    env = {"hostname": 'a "box"', "vpid": 7, "drift": -3}
    trace = ticks(env=env, clock=Clock(1000, seconds=10, cycles=2500)).write(tmp_path)
    metadata = ctffs.cat(trace, "ctf2/metadata")
    [preamble], [cls] = fragments(metadata, "preamble"), fragments(metadata, "trace-class")
    [clock] = fragments(metadata, "clock-class")
    assert preamble["uuid"] == list(trace.uuid.bytes)
    assert (cls["uid"], cls["environment"]) == (str(trace.uuid), env) and "name" in cls
    assert (clock["name"], clock["frequency"], clock["origin"]) == ("monotonic", 1000, "unix-epoch")
    assert clock["offset-from-origin"] == {"seconds": 12, "cycles": 500}


def test_names_labels_and_log_level(ctffs, tmp_path):
    metadata = """/* CTF 1.8 */
        trace { major = 1; minor = 8; byte_order = be; };
        typealias integer { size = 8; } := u8;
        event {
            name = e; loglevel = 4; model.emf.uri = "urn:example";
            fields := struct {
                enum : integer { size = 64; } { _low = 0, top = 18446744073709551615 } __k;
                variant <__k> { u8 _low; string top; } v;
            };
        };
    """
    trace = write_files(tmp_path, metadata, s=bytes(8) + b"\x05" + b"\xff" * 8 + b"hi\0")
    copy = ctffs.copy_ctf2(trace)
    assert [record["payload"] for record in ctffs.records(copy)] == [
        {"_k": 0, "_k_label": "_low", "v": {"low": 5}},
        {"_k": 2**64 - 1, "_k_label": "top", "v": {"top": "hi"}},
    ]
    [cls] = fragments((copy / "metadata").read_bytes(), "event-record-class")
    attributes = cls["attributes"]["babeltrace.org,2020"]
    assert attributes == {"log-level": "warning", "emf-uri": "urn:example"}


def test_labels_that_are_not_utf8_stay_apart(ctffs, tmp_path):
    metadata = r"""/* CTF 1.8 */
        trace { major = 1; minor = 8; byte_order = be; };
        event {
            name = e;
            fields := struct {
                enum : integer { size = 8; } { "\xff", "\\xff", "\xff\\xff", "\\xff\xff" } x;
            };
        };
    """
    trace = write_files(tmp_path, metadata, s=bytes(range(4)))
    labels = [record["payload"]["x_label"] for record in ctffs.records(ctffs.copy_ctf2(trace))]
    assert labels == [r"\xff_2", r"\xff", r"\xff\xff", r"\xff\xff_2"]
    assert ctffs.cat(trace, "info/problems.txt").count(b"is not UTF-8") == 3


def test_clock_in_a_payload_is_reported(ctffs, tmp_path):
    trace = Trace()
    cls = trace.event_class("e", Struct(jump=Int(64, clock="monotonic"), n=U8))
    trace.stream("s").packet([cls(1, jump=2, n=3)])
    assert b"jump" in ctffs.cat(trace.write(tmp_path), "info/problems.txt")


@pytest.mark.parametrize("fields", [SIZES, {"timestamp_begin": 8} | SIZES], ids=["none", "narrow"])
def test_clock_carried_across_packets_keeps_its_times(ctffs, tmp_path, fields):
    trace = ticks(packet_fields=fields, event_header={"id": 8, "timestamp": 8}, start=0, step=50)
    ctffs.check_all(ctffs.copy_ctf2(trace.write(tmp_path)), trace.events())
    assert not ctffs.cat(trace, "info/problems.txt")
