"""Damaged data: every whole event comes back, none is invented, and the damage is reported."""

import random
import struct
import uuid

import pytest

from support import expect
from support.damage import byte_of, check_problems, events_of, overwrite, without
from support.fields import U8, U16, U32, Array, Int, String, Struct, Variant
from support.samples import ticks
from support.trace import MAGIC, SIZES, TIMES, UUID, Trace

OTHER = uuid.UUID(int=7)
SIZE = 256
NO_MAGIC = {"packet_header": {"stream_id": 32}}
BARE = {"packet_header": {}, "packet_fields": {}, "uuid": None}


def stream(ctf=1, packets=4, size=SIZE, **options):
    """A trace of one file, cpu0, and its packets. Not written yet."""
    trace = ticks(ctf, streams=1, packets=packets, size=size, **options)
    return trace, trace.packets()


def packetless(ctf=1, events=12):
    trace = ticks(
        ctf, streams=1, packets=1, events=events, event_header={"id": 8, "timestamp": 32}, **BARE
    )
    return trace, trace.events()


def check(ctffs, trace, lost, *problems):
    ctffs.check_all(trace, without(trace, lost))
    check_problems(ctffs, trace, *problems)


@pytest.mark.parametrize("make", [lambda: stream(packets=2, size=192), packetless])
def test_cut_at_every_byte(ctffs, tmp_path, make):
    trace, _ = make()
    data = (trace.write(tmp_path).path / "cpu0").read_bytes()
    for size in range(len(data)):
        (tmp_path / "cpu0").write_bytes(data[:size])
        whole = [e for e in trace.events() if e.packet.offset + e.end // 8 <= size]
        expect.check(ctffs.cat(trace, options="index=none"), "txt", whole)


def test_cut_inside_an_event(ctffs, tmp_path, ctf):
    trace, packets = stream(ctf)
    trace.write(tmp_path)
    last = packets[-1]
    with (tmp_path / "cpu0").open("r+b") as file:
        file.truncate(byte_of(last.events[2]) + 5)
    check(ctffs, trace, last.events[2:], ("cpu0", last.offset, "kept its whole events"))


def test_cut_inside_a_header(ctffs, tmp_path):
    trace, packets = stream()
    with (trace.write(tmp_path).path / "cpu0").open("r+b") as file:
        file.truncate(3 * SIZE + 40)
    check(ctffs, trace, packets[3].events, ("cpu0", 3 * SIZE, "the file ends inside its header"))


def test_cut_packet_with_more_appended(ctffs, tmp_path):
    trace, packets = stream()
    data = (trace.write(tmp_path).path / "cpu0").read_bytes()
    (tmp_path / "cpu0").write_bytes(data[: byte_of(packets[1].events[2]) + 3] + data[2 * SIZE :])
    check(ctffs, trace, packets[1].events[2:], ("cpu0", SIZE, "another starts after"))


@pytest.mark.parametrize("options", [{}, NO_MAGIC], ids=["magic", "no magic"])
@pytest.mark.parametrize("zeros", [1, SIZE, 300_000])
def test_zero_filled_tail(ctffs, tmp_path, ctf, zeros, options):
    trace, _ = stream(ctf, **options)
    overwrite(trace.write(tmp_path).path / "cpu0", 4 * SIZE, bytes(zeros))
    check(ctffs, trace, [], ("cpu0", 4 * SIZE, f"{zeros} zero bytes"))


@pytest.mark.parametrize("zeros", [9, 100, 300_000])
def test_zero_filled_tail_of_a_packetless_stream(ctffs, tmp_path, zeros):
    """Zeros would decode, as events of class 0."""
    trace, events = packetless()
    end = trace.write(tmp_path).events()[-1].end // 8
    overwrite(tmp_path / "cpu0", end, bytes(zeros))
    check(ctffs, trace, [], ("cpu0", end, "zeros where an event should be"))


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_zeros_inside_a_packet_are_not_events(ctffs, tmp_path, bits):
    trace, packets = stream(events=12, size=512, event_header={"id": 8, "timestamp": bits})
    trace.write(tmp_path)
    start = byte_of(packets[1].events[2])
    overwrite(tmp_path / "cpu0", start, bytes(packets[2].offset - start))
    check(ctffs, trace, packets[1].events[2:], ("cpu0", start, "zeros"))


def test_one_event_of_zeros_is_not_an_event(ctffs, tmp_path):
    trace, packets = stream()
    blank = trace.write(tmp_path).packets()[1].events[2]
    overwrite(tmp_path / "cpu0", byte_of(blank), bytes((blank.end - blank.start) // 8))
    check(ctffs, trace, packets[1].events[2:], ("cpu0", byte_of(blank), "zeros"))


@pytest.mark.parametrize("options", [{}, {"big_endian": True}, NO_MAGIC], ids=["le", "be", "none"])
@pytest.mark.parametrize("victim", range(4))
@pytest.mark.parametrize("fill", ["zeros", "noise"])
def test_overwritten_packet(ctffs, tmp_path, fill, victim, options):
    trace, packets = stream(**options)
    data = bytes(SIZE) if fill == "zeros" else random.Random(victim).randbytes(SIZE)
    overwrite(trace.write(tmp_path).path / "cpu0", victim * SIZE, data)
    check(ctffs, trace, packets[victim].events, ("cpu0", victim * SIZE, f"{SIZE} "))


@pytest.mark.parametrize("junk", [1, 65_533, 65_535, 65_537, 200_001])
def test_junk_between_packets(ctffs, tmp_path, junk):
    """Some of these lengths put the next magic number across two of the search's reads."""
    trace, _ = stream()
    data = (trace.write(tmp_path).path / "cpu0").read_bytes()
    false_starts = (b"x" + struct.pack("<I", MAGIC) * junk)[:junk]
    (tmp_path / "cpu0").write_bytes(data[:SIZE] + false_starts + data[SIZE:])
    check(ctffs, trace, [], ("cpu0", SIZE, f"{junk} bytes are not a packet"))


@pytest.mark.parametrize("victim", [0, 1, 3])
@pytest.mark.parametrize("size", [SIZE - 8, SIZE + 8, 3 * SIZE, 1 << 40])
def test_wrong_packet_size_loses_nothing(ctffs, tmp_path, victim, size):
    trace, packets = stream(packets=6)
    packets[victim].values["packet_size"] = 8 * size
    ctffs.check_all(trace.write(tmp_path))
    assert f"cpu0: offset {victim * SIZE + (size if size < SIZE else 0)}: " in ctffs.problems(trace)


@pytest.mark.parametrize("victim", [0, 2])
@pytest.mark.parametrize("field", SIZES)
def test_only_size_leads_exactly_to_a_later_packet(ctffs, tmp_path, victim, field):
    trace = Trace(
        packet_header={"magic": 32}, packet_fields={field: 32}, event_header={}, clock=None
    )
    cls = trace.event_class("e", Struct(n=U32))
    packets = trace.stream("s").fill((cls(n=n) for n in range(14 * 6)), 14)
    packets[victim].values[field] = 8 * 64 * 3
    check(ctffs, trace.write(tmp_path), [], ("s", 64 * victim, "another starts after 64"))


@pytest.mark.parametrize(
    "values, cause",
    [
        ({"content_size": 8 * SIZE + 8}, "exceeds its size"),
        ({"content_size": 8}, "shorter than its header"),
        ({"content_size": 0, "packet_size": 0}, "shorter than its header"),
        ({"packet_size": 8 * SIZE + 1}, "not whole bytes"),
        ({"content_size": 2**64 - 1, "packet_size": 2**64 - 1}, "absurd"),
        ({"stream_id": 9}, "stream class 9 is not declared"),
        ({"magic": MAGIC + 1}, "magic number is 0xc1fc1fc2"),
        ({"uuid": OTHER.bytes}, f"its UUID, {OTHER}, is another trace's"),
    ],
)
@pytest.mark.parametrize("victim", [0, 2])
def test_bad_header_loses_one_packet(ctffs, tmp_path, ctf, victim, values, cause):
    trace, packets = stream(ctf)
    packets[victim].values |= values
    check(ctffs, trace.write(tmp_path), packets[victim].events, ("cpu0", victim * SIZE, cause))


@pytest.mark.parametrize("victim", [0, 1])
def test_wrong_stream_id_does_not_move_a_file(ctffs, tmp_path, victim):
    trace = ticks(size=SIZE)
    trace.streams[1].packets[victim].values["stream_instance_id"] = 0
    check(ctffs, trace.write(tmp_path), [], ("cpu1", victim * SIZE, "of another stream"))


def test_event_overruns_its_packet(ctffs, tmp_path, ctf):
    trace, packets = stream(ctf)
    last = trace.write(tmp_path).packets()[1].events[-1]
    packets[1].values["content_size"] = last.end - 8
    check(ctffs, trace.write(tmp_path), [last], ("cpu0", byte_of(last), "past the end"))


def test_undeclared_id_ends_its_packet(ctffs, tmp_path, ctf):
    trace, packets = stream(ctf)
    bad = packets[1].events[1]
    bad.header["id"] = 77
    trace.write(tmp_path)
    check(ctffs, trace, packets[1].events[1:], ("cpu0", byte_of(bad), "class 77 is not declared"))


def test_undeclared_id_ends_a_packetless_stream(ctffs, tmp_path, ctf):
    trace, events = packetless(ctf)
    events[8].header["id"] = 77
    trace.write(tmp_path)
    doubt = ("cpu0", byte_of(events[7]), "next to damage")
    check(ctffs, trace, events[7:], doubt, ("cpu0", byte_of(events[8]), "class 77 is not declared"))


def test_bad_fields_end_their_packet_whether_shown_or_skipped(ctffs, tmp_path, ctf):
    trace, labels = Trace(ctf), {"a": 0}
    good = trace.event_class("good", Struct(n=U32))
    array = trace.event_class("array", Struct(count=U32, items=Array(U16, "count")))
    choice = Struct(tag=Int(8, labels=labels), v=Variant("tag", labels, {"a": U8}))
    variant = trace.event_class("variant", choice)
    bad = [array(11, count=1000, items=[1]), variant(21, tag=5, v=("a", 1))]
    file = trace.stream("s")
    packets = [file.packet([good(e.time - 1, n=1), e, good(e.time + 1, n=2)]) for e in bad]
    file.packet([good(30, n=3)])
    trace.write(tmp_path)
    lost = [event for packet in packets for event in packet.events[1:]]
    check(ctffs, trace, lost, ("s", byte_of(bad[0]), "past the end"), ("s", byte_of(bad[1]), "5"))
    expect.check(ctffs.cat(trace, "events/good.txt"), "txt", without(trace, lost))


def test_noise_that_decodes_is_not_an_event(ctffs, tmp_path):
    """With one class and no id, only its time gives it away."""
    trace = Trace(event_header={"timestamp": 64})
    cls = trace.event_class("e", Struct(words=String()))
    packets = trace.stream("s").fill((cls(1000 + n, words="abc") for n in range(30)), 10)
    trace.write(tmp_path)
    start = byte_of(packets[1].events[4])
    noise = b"12345678\0".ljust(packets[2].offset - start, b"x")
    overwrite(tmp_path / "s", start, noise)
    check(ctffs, trace, packets[1].events[4:], ("s", start, "damage follows"))


def mark(packets, **values):
    for packet in packets:
        packet.values |= values


@pytest.mark.parametrize(
    "values", [{"uuid": OTHER.bytes}, {"magic": 0xC11FFCC1}, {"magic": 1, "uuid": OTHER.bytes}]
)
def test_signature_of_all_packets_is_taken(ctffs, tmp_path, ctf, values):
    trace = ticks(ctf, packets=6, size=SIZE)
    mark(trace.packets(), **values)
    foreign, overwritten = trace.streams[1].packets[2::2]
    foreign.values["uuid"] = uuid.UUID(int=8).bytes
    overwrite(trace.write(tmp_path).path / "cpu1", overwritten.offset, bytes(SIZE))
    (tmp_path / "notes").write_bytes(random.Random(0).randbytes(1000))
    check(
        ctffs,
        trace,
        foreign.events + overwritten.events,
        ("cpu0", 0, "no packet here is marked as the metadata says"),
        ("cpu1", foreign.offset, "another trace's"),
        ("cpu1", overwritten.offset, "zero bytes"),
        ("notes", 0, "ignored the file"),
    )


def test_one_declared_signature_settles_it_and_the_index_follows(ctffs, tmp_path):
    trace = ticks(size=SIZE)
    mark(trace.packets(), uuid=OTHER.bytes)
    ours = trace.streams[1].packets[-1]
    ours.values["uuid"] = UUID.bytes
    data = (trace.write(tmp_path).path / "cpu1").read_bytes()
    (tmp_path / "cpu1").unlink()
    ctffs.run("index", trace)
    ctffs.check_all(trace, events_of(trace.streams[0].packets))
    (tmp_path / "cpu1").write_bytes(data)
    ctffs.check_all(trace, ours.events)
    check_problems(ctffs, trace, ("cpu0", 0, "ignored the file"), ("cpu1", 0, "another trace's"))


def test_two_foreign_signatures_are_ambiguous(ctffs, tmp_path):
    trace = ticks()
    for number, file in enumerate(trace.streams, 7):
        mark(file.packets, uuid=uuid.UUID(int=number).bytes)
    problems = [(name, 0, "another trace's") for name in ("cpu0", "cpu1")]
    check(ctffs, trace.write(tmp_path), trace.events(), *problems)


def test_foreign_packets_that_the_metadata_does_not_fit_are_not_taken(ctffs, tmp_path):
    trace, packets = stream()
    mark(packets, uuid=OTHER.bytes)
    packets[1].events[1].header["id"] = 77
    check(ctffs, trace.write(tmp_path), trace.events(), ("cpu0", 0, "another trace's"))


@pytest.mark.parametrize("data", [b"some notes\n", bytes(64), bytes(range(256))])
def test_stray_file_alone_is_no_stream_though_any_bytes_decode(ctffs, tmp_path, data):
    trace = Trace(packet_header={"magic": 32}, packet_fields={}, event_header={}, clock=None)
    trace.event_class("e", Struct(n=U8))
    (trace.write(tmp_path).path / "stray").write_bytes(data)
    check(ctffs, trace, [], ("stray", 0, ""))
    assert ctffs.ls(trace, "streams") == []


BANNERS = [b"\n", b"*** Booting ***\r\n", "\x1b[1mdémarrage\x1b[0m\nready\n".encode() * 20]


@pytest.mark.parametrize("banner", BANNERS, ids=["newline", "line", "lines"])
def test_console_text_before_a_packetless_stream(ctffs, tmp_path, banner):
    trace, _ = packetless()
    file = trace.write(tmp_path).path / "cpu0"
    file.write_bytes(banner + file.read_bytes())
    check(ctffs, trace, [], ("cpu0", 0, f"{len(banner)} bytes of text"))


def test_console_text_that_would_decode(ctffs, tmp_path):
    trace = Trace(event_header={"timestamp": 32}, **BARE)
    cls = trace.event_class("e", Struct(n=U16))
    trace.stream("s").packet(cls(1000 + n, n=n) for n in range(20))
    file = trace.write(tmp_path).path / "s"
    file.write_bytes(b"*** Booting the board ***\n" + file.read_bytes())
    (tmp_path / "todo").write_bytes(b"Record it again with the fan switched off.")
    check(ctffs, trace, [], ("s", 0, "26 bytes of text"), ("todo", 0, "it is text"))


def test_events_that_start_like_text_are_kept(ctffs, tmp_path):
    trace = Trace(event_header={"timestamp": 32}, **BARE)
    cls = trace.event_class("e", Struct(words=String()))
    trace.stream("s").packet([cls(0x0A414141, words="a long line of text\nand another")])
    check(ctffs, trace.write(tmp_path), [])


def test_console_text_before_packets(ctffs, tmp_path):
    trace, _ = stream()
    file = trace.write(tmp_path).path / "cpu0"
    file.write_bytes(b"login: \n" + file.read_bytes())
    check(ctffs, trace, [], ("cpu0", 0, "8 bytes are not a packet"))


def test_repeats_are_counted(ctffs, tmp_path):
    trace, packets = stream(packets=8000, events=2, packet_fields=TIMES | SIZES)
    for packet in packets:
        packet.events[1].header["id"] = 77
    trace.write(tmp_path)
    lines = [("cpu0", byte_of(packet.events[1]), "class 77") for packet in packets[:4]]
    check_problems(ctffs, trace, *lines, ("cpu0", None, "(and 7995 more like it)"))


def test_problem_is_one_line_whatever_the_file_is_called(ctffs, tmp_path):
    trace = ticks().write(tmp_path)
    (tmp_path / "two\nlines").write_bytes(b"junk" * 30)
    check_problems(ctffs, trace, ("two\\x0alines", 0, "ignored the file"))


def test_mounting_tells_of_known_problems(ctffs, tmp_path):
    trace, packets = stream()
    packets[2].events[1].header["id"] = 77
    with ctffs.mount(trace.write(tmp_path)) as mount:
        assert mount.log.read_text() == ""
        assert b"class 77" in mount.read("info/problems.txt")
    with ctffs.mount(trace) as mount:
        (line,) = mount.log.read_text().splitlines()
        assert "1 problem known" in line and "info/problems.txt" in line
        expect.check(mount.read("all/events.csv"), "csv", without(trace, packets[2].events[1:]))
