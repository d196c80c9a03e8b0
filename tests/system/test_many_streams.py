"""Among many busy streams, blocks are smaller than usual, and text files join them again."""

import random

import pytest

from support import expect
from support.damage import check_consistent
from support.fields import U32, String, Struct
from support.trace import Trace


@pytest.mark.parametrize("per_packet", [3, 20])
def test_many_busy_streams(ctffs, tmp_path, per_packet):
    trace = Trace()
    classes = [trace.event_class(name, Struct(n=U32, pad=String(2000))) for name in ("up", "down")]
    for stream in range(400):
        events = (classes[n % 2](1 + 400 * n + stream, n=n // 2, pad="") for n in range(20))
        trace.stream(f"s{stream}").fill(events, per_packet)
    whole = check_consistent(ctffs, trace.write(tmp_path), random.Random(0), [1234, 5678])
    expect.check(whole, "txt", trace.events())
    with ctffs.mount(trace) as mount:
        assert mount.read("all/events.txt") == whole
        chosen = [event for event in trace.events() if event.payload["n"] != 4]
        expect.check(mount.read("where/n:ne:4/all/events.txt"), "txt", chosen)
