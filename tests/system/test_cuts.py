"""Under time/, ctf/ and ctf2/ hold the window's events and no others."""

import os
import random
import re

import pytest

from support import expect
from support.fields import U8, U32, Array, Bits, Int, String, Struct, Variant, VarInt
from support.fuzz import Fuzzer
from support.run import babeltrace, tool
from support.samples import ticks
from support.trace import PACKET_FIELDS, SIZES, Clock, Trace, write_files
from test_storage import COMPRESSIONS, context, store

VIEWS = "ctf", "ctf2"
SEEDS = range(int(os.environ.get("CTFFS_SEEDS", 4)))
NO_PACKETS = {"packet_header": {}, "packet_fields": {}, "uuid": None}
STALE = b"\xa5"


def window(begin, end):
    return f"time/@{begin}..@{end}/"


def between(trace, begin, end):
    return [event for event in trace.events() if begin <= event.time_ns < end]


def cut(ctffs, trace, under, view):
    """A copy of a narrowed ctf/ or ctf2/ that has one directory."""
    names = ctffs.ls(trace, f"{under}{view}")
    files = {name: ctffs.cat(trace, f"{under}{view}/{name}") for name in names}
    return write_files(ctffs.home / f"cut{len(list(ctffs.home.glob('cut*')))}", **files)


def data_of(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.stem != "metadata"}


def essentials(ctffs, trace, under=""):
    records = ctffs.records(trace, f"{under}all/events.jsonl")
    return [{key: value for key, value in r.items() if key != "rel_ns"} for r in records]


def check_exact(ctffs, trace, begin, end, views=VIEWS):
    """Returns the copies."""
    want = essentials(ctffs, trace, window(begin, end))
    assert [record["time_ns"] for record in want] == [e.time_ns for e in between(trace, begin, end)]
    copies = [cut(ctffs, trace, window(begin, end), view) for view in views]
    for copy in copies:
        assert essentials(ctffs, copy) == want
        ctffs.run("check", copy)
    return copies


def random_window(trace, rng):
    times = [event.time_ns for event in trace.events()]
    first, last = sorted(rng.sample(times, 2))
    return first - rng.randrange(2), last + 1


def compact_header(align):
    """LTTng's: 27 bits of time, or all 64 where that would wrap twice."""
    labels = {"compact": (0, 30), "extended": (31, 31)}
    number = {"role": "event-record-class-id"}
    time = {"role": "default-clock-timestamp", "clock": "monotonic"}
    options = {
        "compact": Struct(timestamp=Int(27, **time)),
        "extended": Struct(
            id=Int(32, align=align, **number), timestamp=Int(64, align=align, **time)
        ),
    }
    members = {"id": Int(5, labels=labels, **number), "v": Variant("id", labels, options)}
    return Struct(members, align)


def marked(rng, ctf=1, align=8, streams=2, count=90, **options):
    """Each event has a text that no other has. Packets have wide ranges, and some lose events."""
    trace = Trace(ctf, clock=Clock(seconds=1_600_000_000), **options)
    trace.stream_classes[0].header = compact_header(max(align, 8))
    fields = {"a": Int(3), "n": Int(32, align=align), "mark": String(), "b": Int(13, align=1)}
    classes = [
        trace.event_class("plain", Struct(mark=String(9))),
        trace.event_class("mixed", Struct(fields | {"wide": Int(64, align=align), "c": Int(5)})),
    ]
    for number in range(streams):
        stream, time, discarded = trace.stream(f"s{number}"), 1 << 40, 0
        for first in range(0, count, 9):
            begin, events = time, []
            for n in range(first, first + 9):
                step = rng.choice([2, 1000, 1 << 26, 1 << 29]) * streams
                time += step + (number - time) % streams
                values = {"mark": f"<{number}:{n:04}>", "a": 5, "n": n, "b": 77, "wide": n, "c": 9}
                event = rng.choice(classes)(time, values)
                stamps = {"id": event.cls.id, "timestamp": time}
                wide = {"id": 31, "v": ("extended", stamps)}
                event.header = wide if step >> 27 else {"v": ("compact", stamps)}
                events.append(event)
            time += rng.choice([0, 5000])
            discarded += rng.choice([0, 0, 7]) if first else 0
            times = {"timestamp_begin": begin, "timestamp_end": time}
            stream.packet(events, size=1024, events_discarded=discarded, **times)
    return trace


def marks(copy):
    return sorted(re.findall(rb"<\d:\d{4}>", b"".join(data_of(copy).values())))


def write_stale(trace, directory, monkeypatch):
    """As a tracer that reuses its buffers does: padding holds what was there before."""

    def align(bits, alignment):
        bits.at += -bits.at % alignment
        bits.data += STALE * ((bits.at + 7) // 8 - len(bits.data))

    with monkeypatch.context() as patch:
        patch.setattr(Bits, "align", align)
        trace.write(directory)
    for packet in trace.packets():
        with (directory / packet.file).open("r+b") as file:
            used = file.seek(packet.offset + (packet.content_bits + 7) // 8) - packet.offset
            file.write(STALE * (packet.size - used))
    return directory


def losses(ctffs, trace, under=""):
    rows = ctffs.rows(trace, f"{under}info/lost.csv")
    return sorted((row["stream"], row["kind"], row["count"]) for row in rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_layouts(ctffs, tmp_path, ctf, seed):
    trace = Fuzzer(seed, ctf).trace(streams=2, events=40).write(tmp_path)
    rng = random.Random(seed)
    for _ in range(2):
        check_exact(ctffs, trace, *random_window(trace, rng))


@pytest.mark.parametrize("big_endian", [False, True], ids=["le", "be"])
@pytest.mark.parametrize("align", [1, 8, 64])
def test_nothing_else_of_the_trace_remains(ctffs, tmp_path, monkeypatch, ctf, big_endian, align):
    rng = random.Random(f"{ctf}{big_endian}{align}")
    trace = marked(rng, ctf, align, big_endian=big_endian)
    stale = write_stale(trace, tmp_path / "stale", monkeypatch)
    trace.write(tmp_path / "clean")
    begin, end = trace.events()[20].time_ns, trace.events()[150].time_ns
    for view, copy in zip(VIEWS, check_exact(ctffs, trace, begin, end)):
        assert marks(copy) == sorted(e.payload["mark"].encode() for e in trace.events()[20:150])
        assert data_of(cut(ctffs, stale, window(begin, end), view)) == data_of(copy)
        assert losses(ctffs, copy) == losses(ctffs, trace, window(begin, end))
        for packet in ctffs.rows(copy, "info/packets.csv"):
            assert begin <= int(packet["begin_ns"]) <= int(packet["end_ns"]) < end


@pytest.mark.parametrize("big_endian", [False, True], ids=["le", "be"])
@pytest.mark.parametrize("align", [1, 64])
def test_babeltrace_reads_the_window(ctffs, tmp_path, big_endian, align):
    rng = random.Random(align + big_endian)
    trace = marked(rng, 1, align, big_endian=big_endian).write(tmp_path)
    for read in babeltrace, lambda path: tool("babeltrace", "--no-delta", "--clock-seconds", path):
        lines = dict(zip(trace.events(), expect.lines(read(trace)), strict=True))
        for _ in range(2):
            begin, end = random_window(trace, rng)
            got = read(cut(ctffs, trace, window(begin, end), "ctf"))
            assert got == b"".join(lines[event] for event in between(trace, begin, end))


@pytest.mark.parametrize(
    ("begin", "end", "lost"),
    [
        (110, 140, []),
        (155, 190, [("events", "3")]),  # between two packets
        (120, 160, [("events", "3")]),
        (210, 230, [("events", "3")]),
        (255, 290, [("packets", "2")]),
        (260, 330, [("packets", "2")]),
        (310, 340, []),
        (130, 430, [("events", "3"), ("events", "4"), ("packets", "2")]),
    ],
)
def test_losses_at_an_edge(ctffs, tmp_path, begin, end, lost):
    trace = Trace()
    cls, stream = trace.event_class("e", Struct(n=U32)), trace.stream("s")
    for n, (sequence, discarded) in enumerate([(0, 0), (1, 5), (2, 8), (5, 8), (6, 12)]):
        events = [cls(100 * n + step, n=n) for step in range(0, 60, 10)]
        stream.packet(events, packet_seq_num=sequence, events_discarded=discarded)
    trace.write(tmp_path)
    # The loss that the second packet tells of may be anywhere in it.
    want = sorted(("s", *loss) for loss in lost + [("events", "5")] * (begin <= 150))
    assert losses(ctffs, trace, window(begin, end)) == want
    for copy in check_exact(ctffs, trace, begin, end):
        assert losses(ctffs, copy) == want


@pytest.mark.parametrize("frequency", [1000, 32768, 3 * 10**9])
def test_clocks_of_any_frequency(ctffs, tmp_path, frequency):
    header = {"id": 8, "timestamp": 8}
    trace = ticks(clock=Clock(frequency, 5, 7), event_header=header, step=60).write(tmp_path)
    times = [event.time_ns for event in trace.events()]
    check_exact(ctffs, trace, times[3], times[20])
    check_exact(ctffs, trace, times[5] + 1, times[6] + 1)


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize(("scheme", "width"), [("crc32", None), ("md5", None), ("sha1", 20)])
def test_packets_are_packed_again(ctffs, tmp_path, compression, scheme, width):
    checksum = Array(U8, width) if width else U32
    trace = marked(random.Random(1), align=64, streams=1, packet_context=context(checksum))
    for packet in trace.packets():
        packet.store = store(compression, scheme, width)
    events = trace.write(tmp_path).events()
    begin, end = events[13].time_ns, events[40].time_ns
    check_exact(ctffs, trace, begin, end, ["ctf2"])
    copy = cut(ctffs, trace, window(begin, end), "ctf")
    ctffs.run("check", copy)
    got, want = essentials(ctffs, copy), essentials(ctffs, trace)[13:40]
    changed = [
        a["packet"].pop("checksum") != b["packet"].pop("checksum") for a, b in zip(got, want)
    ]
    assert got == want and changed == [True] * 5 + [False] * 18 + [True] * 4


def firmware(bits=16, count=60, step=9000, ctf=1, per_packet=None, **options):
    trace = Trace(ctf, event_header={"id": 8, "timestamp": bits}, **NO_PACKETS | options)
    cls = trace.event_class("e", Struct(mark=String()))
    events = [cls(step * (n + 1), mark=f"<0:{n:04}>") for n in range(count)]
    trace.stream("s").fill(events, per_packet or count)
    return trace


@pytest.mark.parametrize(
    "options", [{}, {"ctf": 2}, {"packet_fields": SIZES, "per_packet": 9}], ids=str
)
def test_without_whole_timestamps_ctf_keeps_an_event_for_each_wrap(ctffs, tmp_path, options):
    trace = firmware(**options).write(tmp_path)
    events = trace.events()
    under = window(events[40].time, events[50].time)
    [exact] = check_exact(ctffs, trace, events[40].time, events[50].time, ["ctf2"])
    assert len(marks(exact)) == 10
    copy = cut(ctffs, trace, under, "ctf")
    # Seven steps fit in 16 bits.
    kept = events[6:40:7] + events[40:50]
    assert [record["time_ns"] for record in ctffs.records(copy)] == [event.time for event in kept]
    ctffs.run("check", copy)
    said = b"ctf/ keeps 5 of the events before the window"
    assert said in ctffs.cat(trace, f"{under}info/problems.txt")
    assert said in ctffs.run("cat", trace, f"{under}ctf/s").stderr
    assert not ctffs.run("cat", trace, f"{under}ctf2/s").stderr
    with ctffs.mount(trace) as mount:
        mount.read(f"{under}ctf/s")
        assert said in (mount / ".ctffs/log").read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {"bits": 64},
        {"step": 1000},
        {"packet_fields": SIZES | {"timestamp_begin": 16}, "per_packet": 5},
        {"packet_fields": SIZES | {"timestamp_begin": 32, "timestamp_end": 32}, "ctf": 2},
        {"packet_fields": SIZES | {"timestamp_begin": 8}, "bits": 64, "step": 1 << 40},
    ],
    ids=["wide stamps", "before a wrap", "narrow begin", "begin that fits", "stamps wider than it"],
)
def test_other_ways_to_tell_the_time(ctffs, tmp_path, options):
    trace = firmware(**options).write(tmp_path)
    begin, end = trace.events()[42].time, trace.events()[53].time
    check_exact(ctffs, trace, begin, end)
    assert b"ctf/" not in ctffs.cat(trace, f"{window(begin, end)}info/problems.txt")


def test_too_many_wraps_are_refused(ctffs, tmp_path):
    trace = firmware(32, step=1 << 31, packet_fields=SIZES | {"timestamp_begin": 8})
    check_exact(ctffs, trace.write(tmp_path), 5 << 31, 9 << 31, ["ctf2"])
    done = ctffs.run("cat", trace, f"{window(5 << 31, 9 << 31)}ctf/s", status=1)
    assert b"limit of 1048576" in done.stderr


def test_without_a_content_length_ctf_ends_with_a_byte(ctffs, tmp_path):
    trace = Trace(event_header={"id": 1, "timestamp": 27}, **NO_PACKETS)
    cls = trace.event_class("e", Struct(n=Int(6)))
    trace.stream("s").packet(cls(10 + n, n=n) for n in range(20))
    check_exact(ctffs, trace.write(tmp_path), 13, 18, ["ctf2"])
    lines = expect.lines(babeltrace(trace))
    assert babeltrace(cut(ctffs, trace, window(13, 18), "ctf")) == b"".join(lines[3:11])
    problems = ctffs.cat(trace, f"{window(13, 18)}info/problems.txt")
    assert b"ctf/ keeps 3 of the events after the window" in problems


def test_ctf2_starts_a_packet_where_a_payload_moved_the_clock(ctffs, tmp_path):
    trace = Trace(event_header={"id": 8, "timestamp": 8})
    cls = trace.event_class("e", Struct(jump=Int(64, clock="monotonic")))
    trace.stream("s").packet(cls(1000 * n, jump=1000 * n + 990) for n in range(1, 9))
    own, ctf2 = check_exact(ctffs, trace.write(tmp_path), 2500, 6500)
    assert [len(ctffs.rows(copy, "info/packets.csv")) for copy in (own, ctf2)] == [1, 4]


def test_streams_that_share_a_file(ctffs, tmp_path):
    trace = ticks(packets=6)
    for packet in trace.packets():
        packet.file = "all"
    for copy in check_exact(ctffs, trace.write(tmp_path), 1035, 1405):
        assert sorted(data_of(copy)) == ["all", "all.1"]


def test_variable_length_fields_in_the_context(ctffs, tmp_path):
    trace = ticks(2, packets=5)
    members = trace.stream_classes[0].context.members
    for name in "timestamp_begin", "timestamp_end", "events_discarded":
        members[name] = VarInt(role=members[name].role)
    check_exact(ctffs, trace.write(tmp_path), 1015, 1335)


def test_field_that_depends_on_the_packet_size_is_refused(ctffs, tmp_path):
    trace = ticks(streams=1, packet_context=Struct(odd=Array(Struct(), "packet_size")))
    for packet in trace.packets():
        packet.values["odd"] = []
    done = ctffs.run("cat", trace.write(tmp_path), "time/15ns../ctf/cpu0", status=1)
    assert b"cannot be cut" in done.stderr


def test_damage_is_left_out(ctffs, tmp_path):
    trace = marked(random.Random(2), streams=1)
    broken = trace.packets()[3].events[4]
    broken.header = {"id": 9, "v": ("compact", {"timestamp": 1})}
    trace.packets()[5].values["timestamp_end"] = 0
    events = trace.write(tmp_path).events()
    under = window(events[3].time_ns, events[80].time_ns)
    for view in VIEWS:
        copy = cut(ctffs, trace, under, view)
        assert essentials(ctffs, copy) == essentials(ctffs, trace, under)
        assert len(marks(copy)) == 77 - 5
        ctffs.run("check", copy)


def test_stream_that_resumes_after_damage(ctffs, tmp_path):
    trace = firmware(32, count=200, step=1 << 26).write(tmp_path)
    data, at = (tmp_path / "s").read_bytes(), trace.events()[100].start // 8
    (tmp_path / "s").write_bytes(data[:at] + b"\xfe" * 7 + data[at:])
    under = window(80 << 26, 130 << 26)
    copy = cut(ctffs, trace, under, "ctf2")
    want = essentials(ctffs, trace, under)
    assert len(want) > 40 and essentials(ctffs, copy) == want
    ctffs.run("check", copy)


@pytest.mark.parametrize(
    ("options", "bits", "per_packet"),
    [(NO_PACKETS, 3, 900), ({"packet_fields": PACKET_FIELDS}, 8, 350)],
    ids=["encoded", "copied"],
)
def test_any_offset_of_a_large_cut(ctffs, tmp_path, options, bits, per_packet):
    trace = Trace(event_header={"id": 8, "timestamp": 32}, **options)
    cls = trace.event_class("e", Struct(text=String(), n=Int(bits)))
    events = [cls(n + 1, text=f"{n:04}" * 1000, n=7) for n in range(900)]
    trace.stream("s").fill(events, per_packet)
    under = window(30, 880)
    with ctffs.mount(trace.write(tmp_path), "direct_io") as mount:
        whole = mount.read(f"{under}ctf2/s")
        with (mount / f"{under}ctf2/s").open("rb", buffering=0) as file:
            for at in len(whole) - 9, (2 << 20) - 5000, 3, (1 << 20) - 5000, (3 << 20) + 1:
                assert os.pread(file.fileno(), 20000, at) == whole[at:][:20000]
        assert len(whole) > 3 << 20
        assert ctffs.cat(mount / f"{under}ctf2") == mount.read(f"{under}all/events.txt")
