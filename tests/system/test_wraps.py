"""A damaged narrow timestamp adds no wrap where a later time tells. Traces are synthetic."""

import random
from itertools import accumulate

import pytest

from support.damage import byte_of, check_consistent, check_problems
from support.fields import U32, String, Struct
from support.trace import SIZES, TIMES, Trace
from test_cuts import check_exact, compact_header, cut, essentials
from test_resync import times_of


def stamped(times, per_packet, bits=32, text=False, **options):
    """With 27 bits, it has LTTng's header."""
    trace = Trace(event_header={"timestamp": bits}, **options)
    cls = trace.event_class("e", Struct(n=U32, words=String()) if text else Struct(n=U32))
    events = [cls(time, n=n, words="") for n, time in enumerate(times)]
    if bits == 27:
        trace.stream_classes[0].header = compact_header(8)
        for event, before in zip(events, [times[0], *times]):
            stamp(event, event.time, "extended" if event.time - before >> 27 else "compact")
    trace.stream("s").fill(events, per_packet)
    return trace, events


def stamp(event, time, form="compact"):
    values = {"id": 0, "timestamp": time}
    event.header = {"id": 31 * (form == "extended"), "v": (form, values), "timestamp": time}


def irregular(seed, bits, count=400):
    """Steps of up to a fifth of a wrap, so that no pace shows which timestamp is damaged."""
    rng = random.Random(seed)
    return list(accumulate(rng.randrange(1 << bits >> 4, (1 << bits) // 5) for _ in range(count)))


def check_left_out(ctffs, trace, events, victims):
    assert times_of(ctffs, trace) == [event.time for event in events if event not in victims]
    check_problems(ctffs, trace, *(("s", byte_of(e), "timestamp is damaged") for e in victims))
    check_consistent(ctffs, trace, random.Random(0), [event.time for event in victims])


@pytest.mark.parametrize("text", [False, True], ids=["plain", "text"])
@pytest.mark.parametrize("bits", [16, 27, 32])
@pytest.mark.parametrize("fields", [TIMES, {"timestamp_begin": 64}], ids=["range", "next packet"])
def test_damage_in_a_slow_stream(ctffs, tmp_path, fields, bits, text):
    trace, events = stamped(irregular(1, bits), 100, bits, text, packet_fields=fields | SIZES)
    victims = [events[n] for n in (1, 150, 170, 298)]
    for event in victims:
        stamp(event, event.time + (1 << bits - 1))
    check_left_out(ctffs, trace.write(tmp_path), events, victims)


@pytest.mark.parametrize("bits", [27, 32])
def test_damage_after_a_pause(ctffs, tmp_path, bits):
    times = list(accumulate([1000] * 30 + [1 << bits - 2] + [1000] * 30 + [3 << bits - 3] * 4))
    trace, events = stamped(times, 100, bits)
    stamp(events[30], times[30] + (1 << bits - 2))
    check_left_out(ctffs, trace.write(tmp_path), events, events[30:31])


@pytest.mark.parametrize(
    "options", [{}, {"packet_header": {}, "packet_fields": {}}], ids=["packet", "no packets"]
)
def test_next_whole_timestamp_tells(ctffs, tmp_path, options):
    """The stream takes several reads and blocks, so walks resume before and after the damage."""
    trace, events = stamped(irregular(2, 27, 20_000), 20_000, 27, **options)
    for event in events[::1000]:
        stamp(event, event.time, "extended")
    victims = [events[n] for n in (40, 8150, 16_350)]
    for event in victims:
        stamp(event, event.time + (1 << 26))
    check_left_out(ctffs, trace.write(tmp_path), events, victims)


def test_every_place_in_a_batch(ctffs, tmp_path):
    trace, events = stamped(irregular(3, 32, 520 * 12), 520)
    victims = [events[520 * n + 507 + n] for n in range(12)]
    for event in victims:
        stamp(event, event.time + (1 << 31))
    assert times_of(ctffs, trace.write(tmp_path)) == [e.time for e in events if e not in victims]


def test_compact_timestamp_that_falls_slightly(ctffs, tmp_path):
    times = [(1 << 30) + 1000 * n for n in range(100)]
    trace, events = stamped(times, 100, 27)
    times[50] += 5000
    stamp(events[50], times[50])
    assert times_of(ctffs, trace.write(tmp_path)) == times
    assert "added no wrap" in ctffs.problems(trace)


@pytest.mark.parametrize("bits", [16, 27, 32])
@pytest.mark.parametrize("fields", [TIMES, {"timestamp_begin": 64}], ids=["range", "next packet"])
def test_true_pauses_are_kept(ctffs, tmp_path, fields, bits):
    rng = random.Random(bits)
    steps = [rng.choice([3, rng.randrange((1 << bits) * 99 // 100)]) for _ in range(3000)]
    times = list(accumulate(steps, initial=1))
    # The last packet, which nothing follows, has one event.
    trace, _ = stamped(times, 100, bits, packet_fields=fields | SIZES)
    assert times_of(ctffs, trace.write(tmp_path)) == times
    check_problems(ctffs, trace)


@pytest.mark.parametrize(
    "steps",
    [
        [1000] * 9 + [1 << 31, 1000, 1000, 1 << 31] + [1000] * 9,
        [1 << 27] * 9 + [1 << 31, 5 << 29] + [1 << 27] * 9,
    ],
    ids=["burst between pauses", "slow pace"],
)
def test_pauses_that_add_up_to_a_wrap_in_a_stream_without_packets(ctffs, tmp_path, steps):
    times = list(accumulate(steps))
    trace, _ = stamped(times, 100, packet_header={}, packet_fields={})
    assert times_of(ctffs, trace.write(tmp_path)) == times
    check_problems(ctffs, trace)


def test_an_end_without_a_beginning_confirms_wraps(ctffs, tmp_path):
    times = list(accumulate(([1000] * 9 + [1 << 31, (1 << 31) + 1000] + [1000] * 9) * 3))
    trace, _ = stamped(times, 20, packet_fields={"timestamp_end": 64} | SIZES)
    assert times_of(ctffs, trace.write(tmp_path)) == times
    check_problems(ctffs, trace)


def test_suspects_that_are_alike_are_not_blamed(ctffs, tmp_path):
    times = list(accumulate([1000, 1000, 5 << 29, 5 << 29] * 3 + [1000] * 3))
    trace, _ = stamped(times, 100)
    trace.packets()[0].values["timestamp_end"] -= 1 << 31
    assert times_of(ctffs, trace.write(tmp_path)) == times
    assert "outside its packet's range" in ctffs.problems(trace)


CARRIED = {
    "no times": {},
    "begin": {"timestamp_begin": 32},
    "range": {"timestamp_begin": 32, "timestamp_end": 32},
}
STEADY = [5_000_000 + 1000 * n for n in range(60)]


@pytest.mark.parametrize("fields", CARRIED)
@pytest.mark.parametrize("leap", [1 << 26, 15 << 28])
def test_carried_clock_passes_over_a_packets_last_event(ctffs, tmp_path, fields, leap):
    trace, events = stamped(STEADY, 20, packet_fields=CARRIED[fields] | SIZES)
    stamp(events[19], STEADY[19] + leap)
    assert times_of(ctffs, trace.write(tmp_path)) == [*STEADY[:19], STEADY[19] + leap, *STEADY[20:]]
    check_problems(ctffs, trace, ("s", byte_of(events[19]), "later than the next packet's first"))


@pytest.mark.parametrize("victim", [18, 20])
def test_carried_clock_with_damage_near_a_packets_edge(ctffs, tmp_path, victim):
    trace, events = stamped(STEADY, 20, packet_fields=SIZES)
    stamp(events[victim], STEADY[victim] + (1 << 30))
    check_left_out(ctffs, trace.write(tmp_path), events, [events[victim]])


@pytest.mark.parametrize("fields", ["begin", "range"])
@pytest.mark.parametrize("leap", [1 << 26, 15 << 28, -500_000])
def test_carried_clock_passes_over_a_packets_own_timestamp(ctffs, tmp_path, fields, leap):
    trace, _ = stamped(STEADY, 20, packet_fields=CARRIED[fields] | SIZES)
    packet = trace.packets()[1]
    packet.values["timestamp_begin"] += leap
    assert times_of(ctffs, trace.write(tmp_path)) == STEADY
    check_problems(ctffs, trace, ("s", packet.offset, "beginning timestamp is damaged"))
    check_exact(ctffs, trace, STEADY[10], STEADY[50])
    assert essentials(ctffs, cut(ctffs, trace, "", "ctf2")) == essentials(ctffs, trace)


@pytest.mark.parametrize("fields", CARRIED)
def test_carried_clock_keeps_pauses_at_a_packets_edge(ctffs, tmp_path, fields):
    times = list(accumulate([5000] * 19 + [3 << 30, 3 << 30] + [5000] * 19))
    trace, _ = stamped(times, 20, packet_fields=CARRIED[fields] | SIZES)
    assert times_of(ctffs, trace.write(tmp_path)) == times
    check_problems(ctffs, trace)
