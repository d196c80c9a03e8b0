"""Streams without packets that resume after damage; rings, copies and narrow timestamps."""

import random
from itertools import accumulate

import pytest

from support import expect
from support.damage import byte_of, check_consistent, check_problems, events_of, overwrite, without
from support.fields import U16, U32, Int, String, Struct
from support.samples import ticks
from support.trace import SIZES, TIMES, Trace

BARE = {"packet_header": {}, "packet_fields": {}, "uuid": None}


def capture(directory, count, *, rng=None, bits=32, value=U16, first_id=16, **options):
    """A synthetic serial capture: its trace, its events and its bytes."""
    trace = Trace(event_header={"timestamp": bits, "id": 8}, **BARE | options)
    level = trace.event_class("level", Struct(n=U32, value=value), id=first_id)
    task = trace.event_class("task", Struct(n=U32, name=String()), id=first_id + 1)
    rng, time, events = rng or random.Random(0), 5_000_000, []
    for n in range(count):
        time += rng.randrange(1000, 50_000)
        name = rng.choice([None, None, "idle", "radio"])
        events.append(task(time, n=n, name=name) if name else level(time, n=n, value=n % 999))
    trace.stream("s").packet(events)
    return trace, events, (trace.write(directory).path / "s").read_bytes()


@pytest.mark.parametrize(
    "options",
    [{}, {"bits": 64}, {"big_endian": True}, {"packet_header": {"magic": 32}}],
    ids=["plain", "wide", "be", "header"],
)
def test_event_that_lost_a_byte_is_dropped(ctffs, tmp_path, options):
    trace, events, data = capture(tmp_path, 300, **options)
    lost = [event for event in events if "value" in event.payload][20::60]
    for event in reversed(lost):
        data = data[: event.end // 8 - 2] + data[event.end // 8 - 1 :]
    (tmp_path / "s").write_bytes(data)
    after = [events[event.payload["n"] + 1] for event in lost]
    ctffs.check_all(trace, without(trace, lost + after))
    wanted = []
    for i, (event, other) in enumerate(zip(lost, after)):
        wanted += [
            ("s", byte_of(event) - i, "next run"),
            ("s", byte_of(event) - i, f"level: {{ n = {event.payload['n']}, value = "),
            ("s", byte_of(other) - i - 1, f"{{ n = {other.payload['n']}, "),
        ]
    check_problems(ctffs, trace, *wanted)
    check_consistent(ctffs, trace, random.Random(1), [event.time_ns for event in events[::37]])
    expect.check(ctffs.cat(trace, options="follow"), "txt", without(trace, lost + after))


def test_aligned_events_resume_at_any_byte(ctffs, tmp_path):
    trace, events, data = capture(tmp_path, 100, value=Int(32, align=32))
    at = byte_of(events[50])
    (tmp_path / "s").write_bytes(data[:at] + b"\xff" * 13 + data[at:])
    found = {record["payload"]["n"] for record in ctffs.records(trace)}
    assert set(range(100)) - set(range(49, 60)) <= found <= set(range(100))


@pytest.mark.parametrize("before", [b"", b"\xff\xfe*** Booting ***\r\n", bytes(300)])
def test_capture_that_begins_inside_an_event(ctffs, tmp_path, before):
    trace, events, data = capture(tmp_path, 40)
    (tmp_path / "s").write_bytes(before + data[3:])
    ctffs.check_all(trace, events[1:])
    assert "are not events" in ctffs.problems(trace)


@pytest.mark.parametrize("fill", [None, b"\0", b"\xff", b"\x10"])
def test_long_noise_is_passed_over(ctffs, tmp_path, fill):
    trace, events, data = capture(tmp_path, 40)
    at = byte_of(events[20])
    noise = b"\xff" * 9 + fill * (1 << 20) if fill else random.Random(0).randbytes(1 << 20)
    (tmp_path / "s").write_bytes(data[:at] + noise + data[at:])
    ctffs.check_all(trace, without(trace, events[19:21]))


@pytest.mark.parametrize("first_id", [16, 0])
@pytest.mark.parametrize("how", ["dropped", "added", "overwritten"])
def test_events_away_from_random_damage_come_back(ctffs, tmp_path, how, first_id):
    """docs/damage.md quotes what this prints."""
    rng = random.Random(int(how == "added"))
    trace, events, data = capture(tmp_path, 20_040, rng=rng, first_id=first_id)
    places = range(40, 20_001, 40)
    data = bytearray(data)
    for place in reversed(places):
        at = rng.randrange(byte_of(events[place]), events[place].end // 8)
        size = rng.randint(1, 16)
        data[at : at + size * (how != "added")] = b"" if how == "dropped" else rng.randbytes(size)
    (tmp_path / "s").write_bytes(data)

    real = [(event.time_ns % 2**32, *event.payload.values()) for event in events]
    records = ctffs.records(trace)
    found = {(record["time_ns"] % 2**32, *record["payload"].values()) for record in records}
    near = {place + step for place in places for step in range(-4, 9 if first_id == 0 else 5)}
    wrong, times = found - set(real), {event[0] for event in real}
    invented = sum(event[0] not in times for event in wrong)
    wraps = (records[-1]["time_ns"] - events[-1].time_ns) // 2**32
    print(f"\n{how}, id {first_id}: {len(set(real) - found)} missing, {len(wrong)} wrong,", end=" ")
    print(f"{invented} invented, {wraps} wraps")
    assert not [n for n, event in enumerate(real) if n not in near and event not in found]
    assert not wraps
    # Damage within a string or a number may leave the events in step, and then cannot be seen.
    assert invented < len(places) * (0.1 if how == "overwritten" else 0.02)
    assert len(wrong) < len(places) * (0.35 if how == "overwritten" else 0.18)


@pytest.mark.parametrize("seed", range(12))
def test_seeks_and_windows_agree_after_dense_damage(ctffs, tmp_path, seed):
    rng = random.Random(seed)
    options = rng.choice([{}, {"packet_fields": TIMES | SIZES}, {"packet_fields": TIMES}])
    options["bits"] = 64 if seed % 3 == 2 else 32
    trace, events, data = capture(tmp_path, 12_000, rng=rng, first_id=seed % 2 * 16, **options)
    data = bytearray(data)
    for _ in range(rng.choice([3, 1500])):
        at, size = rng.randrange(40, len(data)), rng.randint(1, 12)
        data[at : at + rng.choice([0, size])] = rng.choice([rng.randbytes(size), b"", b"note\r\n"])
    (tmp_path / "s").write_bytes(data)
    times = [event.time_ns for event in rng.sample(events, 8)]
    whole = expect.lines(check_consistent(ctffs, trace, rng, times))
    tasks = [line for line in whole if b"] task: " in line]
    expect.same_lines(ctffs.cat(trace, "events/task.txt"), tasks)


def test_every_event_that_is_left_out_is_listed(ctffs, tmp_path):
    trace, events, data = capture(tmp_path, 400)
    places = range(380, 0, -20)
    for place in places:
        data = data[: byte_of(events[place])] + b"\xff" * 7 + data[byte_of(events[place]) :]
    (tmp_path / "s").write_bytes(data)
    lost = [event for place in places for event in events[place - 1 : place + 1]]
    ctffs.check_all(trace, without(trace, lost))
    problems = ctffs.problems(trace)
    for event in lost:
        text = expect.txt([event]).decode().split("] ", 1)[1].rstrip()
        assert f"at {event.time_ns}: {text}; left the event out" in problems


LINES = [b"\n", b"ok\r\n", b"[00:01.5] <inf> net: link is up\r\n" * 3, b"uart:~$ login "]


@pytest.mark.parametrize("first_id", [16, ord("f")], ids=["no event", "text decodes"])
@pytest.mark.parametrize("text", LINES, ids=["newline", "word", "lines", "prompt"])
def test_console_text_between_events_costs_none(ctffs, tmp_path, text, first_id):
    trace, events, data = capture(tmp_path, 80, first_id=first_id)
    if first_id != 16:
        text = b"overflow of the queue: " + text
    # Lines need no run of events between them.
    places = [20, 40, *([41, 43, 78, 80] if text.endswith(b"\n") else [])]
    for place in reversed(places):
        at = events[place - 1].end // 8
        data = data[:at] + text + data[at:]
    (tmp_path / "s").write_bytes(data)
    ctffs.check_all(trace)
    assert f"{len(text)} bytes of text are among the events" in ctffs.problems(trace)
    assert "next to damage" not in ctffs.problems(trace)


def test_console_text_inside_an_event(ctffs, tmp_path):
    trace, events, data = capture(tmp_path, 60)
    event = next(event for event in events[30:] if "value" in event.payload)
    for at in range(byte_of(event) + 1, event.end // 8):
        (tmp_path / "s").write_bytes(data[:at] + b"link is up\r\n" + data[at:])
        found = ctffs.records(trace, options="index=none")
        assert all(record["payload"] == events[record["payload"]["n"]].payload for record in found)
        assert len(found) >= len(events) - 3


@pytest.mark.parametrize("oldest", [1, 3, 5])
def test_ring_buffer_dump_is_read_in_time_order(ctffs, tmp_path, oldest):
    trace = ticks(streams=1, packets=6, size=256)
    data = (trace.write(tmp_path).path / "cpu0").read_bytes()
    (tmp_path / "cpu0").write_bytes(data[-256 * oldest :] + data[: -256 * oldest])
    ctffs.check_all(trace)
    check_problems(ctffs, trace)


def stamped(directory, times, ctf=1, **options):
    """A synthetic trace of one packet with 32-bit timestamps, and its events."""
    trace = Trace(ctf, event_header={"timestamp": 32}, **options)
    cls = trace.event_class("e", Struct(n=U32))
    events = trace.stream("s").packet(cls(time, n=n) for n, time in enumerate(times)).events
    return trace.write(directory), events


def times_of(ctffs, trace):
    return [record["time_ns"] for record in ctffs.records(trace)]


# In the last, the packet's range has room for a wrap.
FRAMINGS = {"bare": (BARE, 0), "short packet": ({}, 0), "long packet": ({}, 3)}


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("start", [1 << 31, (1 << 32) - 49_000], ids=["middle", "at a wrap"])
@pytest.mark.parametrize("fall", [1, 1 << 20])
def test_timestamp_that_falls_slightly_adds_no_wrap(ctffs, tmp_path, ctf, fall, start, framing):
    options, pauses = FRAMINGS[framing]
    times = [start + 1000 * n for n in range(100)]
    times += [times[-1] + (n + 1 << 31) for n in range(pauses)]
    trace, events = stamped(tmp_path, times, ctf, **options)
    times[50] = times[49] - fall
    overwrite(tmp_path / "s", byte_of(events[50]), (times[50] % 2**32).to_bytes(4, "little"))
    assert times_of(ctffs, trace) == times
    check_problems(ctffs, trace, ("s", byte_of(events[50]), f"by only {fall} "))
    check_consistent(ctffs, trace, random.Random(0), times[45:55])


@pytest.mark.parametrize(
    "options, steps",
    [(BARE, [3 << 30]), (BARE, [3 << 30, 1 << 31]), ({}, [2**32 - 5]), ({}, [1 << 31] * 2)],
    ids=["pause", "two pauses", "confirmed", "confirmed in two steps"],
)
def test_true_wraps_are_kept(ctffs, tmp_path, options, steps):
    times = list(accumulate([1 << 30, *[1000] * 20, *steps, *[1000] * 20]))
    trace, _ = stamped(tmp_path, times, **options)
    assert times_of(ctffs, trace) == times
    check_problems(ctffs, trace)


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("leaps", [[1 << 28], [15 << 28], [1 << 28, 1 << 31]], ids=str)
def test_damaged_timestamp_makes_no_later_time_late(ctffs, tmp_path, leaps, framing):
    options, pauses = FRAMINGS[framing]
    times = [5_000_000 + 1000 * n for n in range(40_000)]
    times += [times[-1] + (n + 1 << 31) for n in range(pauses)]
    trace, events = stamped(tmp_path, times, **options)
    # The second is at the end of the first 128 KiB that are read.
    bad = [next(n for n, e in enumerate(events) if e.end // 8 >= at) for at in (500, 131_060)]
    bad = [n + i for n in bad for i in range(len(leaps))]
    for n, leap in zip(bad, leaps * 2):
        overwrite(tmp_path / "s", byte_of(events[n]), (times[n] + leap).to_bytes(4, "little"))
    assert times_of(ctffs, trace) == [time for n, time in enumerate(times) if n not in bad]
    check_problems(ctffs, trace, *[("s", byte_of(events[n]), f"{{ n = {n} }}") for n in bad])
    check_consistent(ctffs, trace, random.Random(0), [times[n] for n in bad])


@pytest.mark.parametrize("byte", [4, 7])
def test_damaged_whole_timestamp_keeps_later_events_in_their_windows(ctffs, tmp_path, byte):
    trace, events, _ = capture(tmp_path, 100, bits=64)
    overwrite(tmp_path / "s", byte_of(events[30]) + byte, b"\x33")
    ctffs.check_all(trace, without(trace, [events[30]]))
    check_problems(ctffs, trace, ("s", byte_of(events[30]), "timestamp is damaged"))
    window = f"time/@{events[60].time_ns}..@{events[70].time_ns}.txt"
    expect.check(ctffs.cat(trace, window), "txt", events[60:70])


def test_noise_in_a_packet_does_not_take_a_carried_clock_on(ctffs, tmp_path):
    trace = Trace(event_header={"timestamp": 32, "id": 8}, packet_fields=SIZES)
    cls = trace.event_class("e", Struct(n=U32))
    first, second = trace.stream("s").fill((cls(1000 * n + 1, n=n) for n in range(40)), 20)
    overwrite(trace.write(tmp_path).path / "s", byte_of(first.events[10]), b"\x99" * 4)
    overwrite(tmp_path / "s", byte_of(first.events[11]), b"\x99" * 9)
    assert times_of(ctffs, trace)[-20:] == [event.time_ns for event in second.events]


@pytest.mark.parametrize("values", [{"uuid": bytes(16)}, {"stream_instance_id": 2**64 - 1}])
@pytest.mark.parametrize("empty", [True, False])
def test_closing_packet_may_lack_its_marks(ctffs, tmp_path, values, empty):
    trace = ticks(streams=1)
    last = trace.packets()[-1]
    if empty:
        last.stream.packet(**values)
    else:
        last.values |= values
    ctffs.run("check", trace.write(tmp_path), status=0 if empty else 3)


@pytest.mark.parametrize("other", [0, 777])
def test_packets_with_other_bytes_are_not_copies(ctffs, tmp_path, other):
    for name, n in ("a", 3), ("b", other), ("c", 3):
        trace = ticks(streams=1, packets=1)
        events_of(trace.packets())[-1].payload["n"] = n
        trace.write(tmp_path / name)
    found = [record["payload"]["n"] for record in ctffs.records(tmp_path)]
    assert sorted(found) == sorted([0, 1, 2, 3, 0, 1, 2, other])


@pytest.mark.parametrize("same", [True, False])
def test_packet_written_twice_is_read_once(ctffs, tmp_path, ctf, same):
    trace = ticks(ctf, streams=1, size=256)
    data = (trace.write(tmp_path).path / "cpu0").read_bytes()
    again = data[256:512] if same else data[256:512].replace(b"\4\0\0\0", b"\7\0\0\0")
    (tmp_path / "cpu0").write_bytes(data[:512] + again + data[512:])
    if same:
        ctffs.check_all(trace)
        check_problems(ctffs, trace, ("cpu0", 512, "the bytes of the one before"))
    else:
        assert len(ctffs.records(trace)) == 16


def test_data_in_the_other_byte_order_is_named(ctffs, tmp_path):
    trace = ticks(streams=1, big_endian=True).write(tmp_path)
    (tmp_path / "metadata").write_bytes(ticks(streams=1).metadata())
    check_problems(ctffs, trace, ("cpu0", 0, "the wrong byte order"))
