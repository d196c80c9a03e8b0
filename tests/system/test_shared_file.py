"""Files whose packets are of several streams."""

import random

import pytest

from support import expect
from support.damage import check_consistent, check_problems, events_of, overwrite
from support.faults import append, shows
from support.run import wait_until
from support.samples import ticks
from support.trace import SIZES, TIMES

SIZE = 256


def packets_of(directory, trace):
    """Each stream's packets as bytes, and its lines. Only the metadata stays in `directory`."""
    found = []
    for path in sorted(trace.write(directory).path.glob("cpu*")):
        data = path.read_bytes()
        found.append([data[at : at + SIZE] for at in range(0, len(data), SIZE)])
        path.unlink()
    return found


def streams_of(ctffs, trace, **options):
    """The times of the events, by stream."""
    found = {}
    for record in ctffs.records(trace, **options):
        found.setdefault(record["stream"], []).append(record["time_ns"])
    return found


def times(trace, stream):
    return [event.time_ns for event in events_of(trace.streams[stream].packets)]


ORDERS = {
    "in turns": lambda a, b: [packet for pair in zip(a, b) for packet in pair],
    "end to end": lambda a, b: a + b,
    "in the middle": lambda a, b: a[:4] + b + a[4:],
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("options", [{}, {"packet_fields": TIMES | SIZES}], ids=["seq", "no seq"])
def test_packets_are_of_the_stream_that_they_name(ctffs, tmp_path, ctf, order, options):
    trace = ticks(ctf, packets=8, size=SIZE, **options)
    first, second = packets_of(tmp_path, trace)
    (tmp_path / "all").write_bytes(b"".join(ORDERS[order](first, second)))
    ctffs.run("index", trace)
    assert streams_of(ctffs, trace) == {"all": times(trace, 0), "all.1": times(trace, 1)}
    check_problems(ctffs, trace)
    check_consistent(ctffs, trace, random.Random(0), times(trace, 1)[::7])
    assert ctffs.rows(trace, "info/lost.csv") == []
    assert ctffs.ls(trace, "ctf") == ["all", "all.1", "metadata"]
    assert ctffs.cat(trace, "ctf/all") == b"".join(first)
    assert ctffs.cat(trace, "streams/all.1/ctf/all.1") == b"".join(second)


def test_stream_of_one_packet(ctffs, tmp_path):
    trace = ticks(packets=4, size=SIZE)
    first, second = packets_of(tmp_path, trace)
    (tmp_path / "all").write_bytes(b"".join([first[0], second[0], *first[1:]]))
    assert streams_of(ctffs, trace) == {"all": times(trace, 0), "all.1": times(trace, 1)[:4]}


def test_stream_that_begins_past_the_first_look(ctffs, tmp_path):
    trace = ticks(packets=70, size=SIZE)
    first, second = packets_of(tmp_path, trace)
    (tmp_path / "all").write_bytes(b"".join(first + second))
    for n in range(63):
        (tmp_path / f"stray{n}").write_bytes(b"?")
    assert streams_of(ctffs, trace) == {"all": times(trace, 0), "all.1": times(trace, 1)}


def test_damage_in_a_shared_file_is_reported_once(ctffs, tmp_path):
    trace = ticks(packets=4, size=SIZE)
    (tmp_path / "all").write_bytes(b"".join(ORDERS["in turns"](*packets_of(tmp_path, trace))))
    overwrite(tmp_path / "all", 3 * SIZE, bytes(SIZE))
    check_problems(ctffs, trace, ("all", 3 * SIZE, "zero bytes"))
    assert b"zero bytes" in ctffs.cat(trace, "streams/all.1/info/problems.txt")
    second = times(trace, 1)
    assert streams_of(ctffs, trace) == {"all": times(trace, 0), "all.1": second[:4] + second[8:]}


def test_streams_appear_in_a_growing_file(ctffs, tmp_path):
    trace = ticks(packets=4, size=SIZE)
    first, second = packets_of(tmp_path, trace)
    (tmp_path / "all").write_bytes(first[0])
    with ctffs.mount(tmp_path, "follow") as mount:
        append(tmp_path / "all", second[0])
        wait_until((mount / "streams/all.1").exists, "the second stream")
        append(tmp_path / "all", b"".join(ORDERS["in turns"](first, second)[2:]))
        for stream, name in enumerate(["all", "all.1"]):
            shows(
                mount / f"streams/{name}.txt", expect.txt(events_of(trace.streams[stream].packets))
            )


def test_stream_appears_once_a_file_has_grown_past_the_first_look(ctffs, tmp_path):
    trace = ticks(packets=70, size=SIZE)
    first, second = packets_of(tmp_path, trace)
    (tmp_path / "all").write_bytes(b"".join(first[:66]))
    # The more files there are, the fewer packets of each are looked at.
    for number in range(63):
        (tmp_path / f"stray{number}").write_text("notes\n")
    with ctffs.mount(tmp_path, "follow") as mount:
        append(tmp_path / "all", b"".join(first[66:]))
        shows(mount / "streams/all.txt", expect.txt(events_of(trace.streams[0].packets)))
        append(tmp_path / "all", b"".join(second))
        wait_until((mount / "streams/all.1").exists, "the second stream")
        for stream, name in enumerate(["all", "all.1"]):
            events = events_of(trace.streams[stream].packets)
            shows(mount / f"streams/{name}.txt", expect.txt(events))
