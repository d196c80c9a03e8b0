"""Every field class reads back as written. CTFFS_SEEDS=N tries more random traces."""

import math
import os
import random

import pytest

from support import expect
from support.fields import (
    U8,
    U16,
    Array,
    Bool,
    Float,
    Int,
    Optional,
    Ref,
    String,
    Struct,
    Variant,
    VarInt,
)
from support.fuzz import Fuzzer
from support.run import babeltrace
from support.samples import single
from support.trace import Trace, write_files

SEEDS = range(int(os.environ.get("CTFFS_SEEDS", 16)))
both_orders = pytest.mark.parametrize("big_endian", [False, True], ids=["le", "be"])


@pytest.mark.parametrize("seed", SEEDS)
def test_random_classes_read_back(ctffs, tmp_path, ctf, seed):
    trace = Fuzzer(seed, ctf).trace().write(tmp_path)
    ctffs.check_all(trace)
    ctffs.run("check", trace)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_class_and_stream_files_have_exact_sizes(ctffs, tmp_path, ctf, seed):
    trace = Fuzzer(-seed - 1, ctf).trace().write(tmp_path)
    events = trace.events()
    first = events[0].time_ns
    with ctffs.mount(trace) as mount:
        for ext in expect.FORMATS:
            for cls in trace.stream_classes[0].event_classes:
                chosen = [event for event in events if event.cls is cls]
                data = mount.read(f"events/{cls.name}.{ext}")
                expect.check(data, ext, chosen, first, one_class=True)
            for stream in trace.streams:
                chosen = [event for event in events if event.stream is stream]
                expect.check(mount.read(f"streams/{stream.name}.{ext}"), ext, chosen, first)


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_random_text_is_babeltraces(ctffs, tmp_path, seed):
    trace = Fuzzer(seed, 1, babeltrace_safe=True).trace().write(tmp_path)
    reference = babeltrace(trace)
    expect.same_lines(expect.txt(trace.events()), reference)
    expect.same_lines(ctffs.cat(trace), reference)


@both_orders
@pytest.mark.parametrize("signed", [False, True], ids=["unsigned", "signed"])
def test_every_width_at_every_bit_offset(ctffs, tmp_path, ctf, big_endian, signed):
    trace, fuzzer, events = Trace(ctf, big_endian=big_endian), Fuzzer(0, ctf), []
    for offset in range(1, 9):
        members = {}
        for bits in range(1, 65):
            members[f"skip{bits}"] = Int(offset, align=8)
            members[f"n{bits}"] = Int(bits, signed=signed, align=1, reverse=ctf == 2 and bits % 3)
        cls = trace.event_class(f"offset{offset}", Struct(members))
        for _ in range(6):
            values = {name: fuzzer.number(m.bits, m.signed) for name, m in members.items()}
            events.append(cls(len(events), values))
    trace.stream("s").packet(events)
    ctffs.check_all(trace.write(tmp_path))


def test_odd_widths_in_the_other_byte_order(ctffs, tmp_path, ctf):
    payload = Struct(a=Int(3, big_endian=True), b=Int(21, big_endian=True), c=Int(5), d=Int(11))
    values = [{"a": 5, "b": 0x1ABCDE, "c": 17, "d": 0x5A5}]
    ctffs.check_all(single(payload, values, ctf).write(tmp_path))


@pytest.mark.parametrize("signed", [False, True], ids=["unsigned", "signed"])
def test_variable_length_integers_of_every_length(ctffs, tmp_path, signed):
    edges = [(1 << bits) - less for bits in range(63 if signed else 64) for less in (0, 1)]
    edges += [-edge for edge in edges] + [-(2**63), 2**63 - 1] if signed else [2**64 - 1]
    payload = Struct(n=VarInt(signed=signed), after=U8)
    ctffs.check_all(single(payload, [{"n": n, "after": 9} for n in edges], 2).write(tmp_path))


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_floats_are_shortest_and_exact(ctffs, tmp_path, bits):
    cls, rng = Float(bits), random.Random(bits)
    fraction = {16: 10, 32: 23, 64: 52}[bits]
    powers = [exponent << fraction for exponent in range(1, 1 << bits - 1 - fraction)]
    raws = [1, *powers, *(raw - 1 for raw in powers), *(rng.getrandbits(bits) for _ in range(2000))]
    values = [value for value in map(cls.from_raw, raws) if not math.isnan(value)]
    trace = single(Struct(x=cls), [{"x": x} for x in values], 2).write(tmp_path)
    with ctffs.mount(trace) as mount:
        for ext in "txt", "jsonl":
            expect.check(mount.read(f"all/events.{ext}"), ext, trace.events())


def test_lengths_and_selectors_in_earlier_scopes(ctffs, tmp_path, ctf):
    trace = Trace(ctf, packet_context=Struct(p=U8), event_context=Struct(c=U8))
    labels = {"small": 0, "text": 1}
    payload = Struct(
        box=Struct(n=U8),
        a=Array(U16, Ref(("p",), "packet-context")),
        b=String(Ref(("c",), "event-record-common-context")),
        v=Variant(
            Ref(("s",), "event-record-specific-context"), labels, {"small": U8, "text": String()}
        ),
        d=Array(Array(U8, Ref(("box", "n"))), 2),
    )
    cls, stream = (
        trace.event_class("e", payload, Struct(s=Int(8, labels=labels))),
        trace.stream("s"),
    )
    for n in range(4):
        option = ("text", "hi") if n % 2 else ("small", 7)
        event = cls(n, box={"n": n}, a=[500] * (3 - n), b="x" * (n + 1), v=option, d=[[n] * n] * 2)
        event.common, event.specific = {"c": n + 1}, {"s": n % 2}
        stream.packet([event], p=3 - n)
    ctffs.check_all(trace.write(tmp_path))


def test_each_array_element_has_its_own_selector(ctffs, tmp_path):
    element = Struct(has=Bool(1), n=Optional(Int(7), "has"))
    items = [{"has": n % 3 != 1, "n": None if n % 3 == 1 else n} for n in range(10)]
    trace = single(Struct(items=Array(element, 10)), [{"items": items}], 2)
    ctffs.check_all(trace.write(tmp_path))


def test_events_longer_than_a_block(ctffs, tmp_path, ctf):
    payload = Struct(n=Int(32), items=Array(U16, "n"), text=String())
    sizes = [3, 40_000, 0, 5]
    values = [{"n": n, "items": list(range(n)), "text": "é\n" * n} for n in sizes]
    trace = single(payload, values, ctf).write(tmp_path)
    with ctffs.mount(trace) as mount:
        for ext in expect.FORMATS:
            expect.check(mount.read(f"events/e.{ext}"), ext, trace.events(), one_class=True)


def test_stream_of_bare_payloads(ctffs, tmp_path, ctf):
    bare = {"packet_header": {}, "packet_fields": {}, "event_header": {}, "clock": None}
    trace = single(Struct(n=U16), [{"n": n} for n in range(5)], ctf, **bare)
    ctffs.check_all(trace.write(tmp_path))


@pytest.mark.parametrize("sizes", [{"packet_size": 16}, {"content_size": 16}], ids=str)
def test_one_size_stands_for_both(ctffs, tmp_path, ctf, sizes):
    trace = single(Struct(n=U16), [{"n": 1}, {"n": 2}], ctf, packet_fields=sizes)
    ctffs.check_all(trace.write(tmp_path))


@both_orders
def test_packetized_metadata(ctffs, tmp_path, ctf, big_endian):
    trace = single(Struct(n=U8), [{"n": 1}], ctf, big_endian=big_endian, metadata_packet=97)
    ctffs.check_all(trace.write(tmp_path))
    shown = ctffs.cat(trace, "info/metadata.txt")
    assert shown.replace(b"\x1e", b"") == trace.metadata_text().replace(b"\x1e", b"")


def test_tsdl_as_people_write_it(ctffs, tmp_path):
    metadata = """/* CTF 1.8 */
        typealias integer { size = 8; } := unsigned char;
        typealias integer { size = 0x10; signed = true; byte_order = network; } := short;
        typealias integer { size = 010; base = hex; } := void *;
        trace { major = 1; minor = 8; byte_order = le; };
        enum kind : unsigned char { none, one, "pair" = 5 ... 6, };  // a comment
        struct point { short x, y; };
        typedef struct point segment[2];
        variant shape { struct { } none; struct point one; segment pair; };
        callsite { name = "draw"; func = "main"; file = "a.c"; line = 1; ip = 0x40; };
        event {
            name = draw;
            typealias integer { size = 8; encoding = ASCII; } := char;
            fields := struct {
                enum kind _kind;
                variant shape <_kind> shape;
                void *__owner;
                char tag[2];
                char letter;
            };
        };
    """
    data = b"\x06\x00\x01\xff\xfe\x00\x03\x00\x04\xabokA" + b"\x00\x00n\x00B"
    assert ctffs.cat(write_files(tmp_path, metadata, s=data)).decode().splitlines() == [
        'draw: { kind = ( "pair" : container = 6 ), shape = { [ [0] = { x = 1, y = -2 }, '
        '[1] = { x = 3, y = 4 } ] }, _owner = 0xAB, tag = "ok", letter = 65 }',
        'draw: { kind = ( "none" : container = 0 ), shape = { { } }, _owner = 0x0, tag = "n", '
        "letter = 66 }",
    ]


def test_names_that_differ_only_by_case_are_a_repeat(ctffs, tmp_path):
    trace = Trace()
    fields = Struct(id=U8, ID=U8, Stream=U8, Duration_NS=U8)
    begin, end = trace.event_class("a", fields), trace.event_class("b", fields)
    values = {"id": 1, "ID": 2, "Stream": 3, "Duration_NS": 4}
    trace.stream("s").packet([begin(10, **values), end(20, **values)])
    (row,) = ctffs.rows(trace.write(tmp_path), "where/ID_2:eq:2/events/a.csv")
    assert [row["id"], row["ID_2"], row["payload_Stream"]] == ["1", "2", "3"]
    assert list(ctffs.records(trace)[0]["payload"]) == ["id", "ID_2", "Stream", "Duration_NS"]
    (span,) = ctffs.rows(trace, "spans/a..b.csv")
    assert span["payload_Duration_NS"] == "4"
    assert len({name.lower() for name in span}) == len(span)


def test_c1_controls_are_escaped_in_names(ctffs, tmp_path):
    trace = Trace()
    trace.stream("s\x9b").packet([trace.event_class("a\x9b2J\xa1\u201b", Struct(n=U8))(10, n=1)])
    (trace.write(tmp_path).path / "stray\x85").write_bytes(b"\1" * 99)
    assert "a%C2%9B2J\xa1\u201b.csv" in ctffs.ls(trace, "events")
    assert "s%C2%9B.csv" in ctffs.ls(trace, "streams")
    assert "a\\xc2\\x9b2J\xa1\u201b: ".encode() in ctffs.cat(trace)
    assert ctffs.run("check", trace, status=3).stdout.startswith(b"stray\\xc2\\x85: ")
