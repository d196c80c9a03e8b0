"""events/CLASS.svg and spans/TABLE.svg: what they draw, read back through their own axes."""

import errno
import math
import random
import re
from xml.etree import ElementTree

import pytest

from support import samples
from support.fields import S64, U8, U64, Bool, Float, Optional, String, Struct
from support.recording import Recording
from support.run import tool
from support.trace import Trace

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}


def nanoseconds(label):
    number, unit = re.fullmatch(r"([\d.]+)(\D+)", label).groups()
    return float(number) * UNITS[unit]


class Plot:
    def __init__(self, data):
        assert len(data) < 1 << 20
        self.elements = list(ElementTree.fromstring(data).iter())
        self.text = "\n".join(e.text for e in self.elements if e.tag.endswith("text"))

    def of_class(self, pattern):
        return [e for e in self.elements if re.fullmatch(pattern, e.get("class", ""))]

    def dots(self, pattern):
        """The middle of each dot or stroke in the paths of these classes."""
        for path in self.of_class(pattern):
            x = y = 0
            for move, dx, dy, length in re.findall(
                r"([mM])(-?\d+) (-?\d+)[hv](\d+)", path.get("d")
            ):
                x, y = (x + int(dx), y + int(dy)) if move == "m" else (int(dx), int(dy))
                yield x, y + int(length) / 2

    def time_at(self, x):
        ticks = sorted((int(e.get("x")), nanoseconds(e.text)) for e in self.of_class("tick"))
        return between(ticks, x)

    def levels(self, parse, unit):
        """The labels to the left of the panels that end in `unit`, by their lines."""
        labels = [e for e in self.of_class("note end") if re.fullmatch(rf"[-\d,.]+{unit}", e.text)]
        return sorted((int(e.get("y")) - 4, parse(e.text)) for e in labels)

    def value_at(self, y):
        return between(self.levels(lambda text: float(text.replace(",", "")), ""), y)

    def duration_at(self, y):
        return math.exp(between(self.levels(lambda text: math.log(nanoseconds(text)), ".?s"), y))

    def percentile(self, percent):
        return nanoseconds(re.search(rf"p{percent} ([\d.]+.?s)", self.text)[1])


def between(marks, pixel):
    (low, first), (high, last) = marks[0], marks[-1]
    return first + (pixel - low) * (last - first) / (high - low)


def sensor(directory, payload, values):
    trace = Trace(2)
    cls = trace.event_class("e", payload)
    trace.stream("s").fill([cls(n * 1000, value) for n, value in enumerate(values)], 500)
    return trace.write(directory)


def jobs(directory, durations, step):
    trace = Trace()
    begin, end = trace.event_class("begin"), trace.event_class("end")
    pairs = [(begin(n * step), end(n * step + length)) for n, length in enumerate(durations)]
    trace.stream("s").fill([event for pair in pairs for event in pair], 500)
    return trace.write(directory)


def rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def test_one_spike_among_many_values_is_kept(ctffs, tmp_path):
    values = [{"volts": 3 + math.sin(n / 500)} for n in range(20000)]
    values[7000], values[15000] = {"volts": 9.5}, {"volts": -0.25}
    values[100], values[200] = {"volts": math.nan}, {"volts": -math.inf}
    trace = sensor(tmp_path, Struct(volts=Float(32)), values)
    plot = Plot(ctffs.cat(trace, "events/e.svg"))
    assert "20,000 events" in plot.text and "mean 1M, peak 1" in plot.text
    assert "from -0.25 to 9.5, but for 2 NaN or infinite" in plot.text
    dots = sorted((plot.value_at(y), plot.time_at(x)) for x, y in plot.dots("dot"))
    for (value, time), want in (dots[0], (-0.25, 15e6)), (dots[-1], (9.5, 7e6)):
        assert abs(value - want[0]) < 0.2 and abs(time - want[1]) < 5e4
    assert all(abs(value - 3 - math.sin(time / 5e5)) < 0.3 for value, time in dots[1:-1])

    window = Plot(ctffs.cat(trace, "time/6ms..8ms/events/e.svg"))
    assert "2,000 events" in window.text and " to 9.5" in window.text
    assert abs(window.time_at(210) - 6e6) < 1e4 and abs(window.time_at(1110) - 8e6) < 1e4
    closer = re.search(r"To look closer: (.*)", window.text)[1]
    assert "200 events" in Plot(ctffs.cat(trace, closer)).text


def test_the_range_of_each_kind_of_number_is_exact(ctffs, tmp_path):
    payload = Struct(
        {"a": U64, "b": S64, "c": Float(64), "same": U8, "has": Bool(8), "text": String()},
        never=Optional(U8, "has"),
    )
    rest = {"same": 7, "has": False, "text": "x", "never": None}
    values = [
        {"a": 2**64 - 1, "b": -(2**63), "c": -1.7e308, **rest},
        {"a": 2**64 - 2, "b": 2**63 - 1, "c": 1.7e308, **rest},
    ]
    text = Plot(ctffs.cat(sensor(tmp_path, payload, values), "events/e.svg")).text
    assert f"a\nfrom {2**64 - 2:,} to {2**64 - 1:,}\n" in text
    assert f"b\nfrom {-(2**63):,} to {2**63 - 1:,}\n" in text
    assert "c\nfrom -1.7e+308 to 1.7e+308\n" in text
    assert text.endswith("same\nalways 7\nhas\nalways false\nnever\nno values")


def test_size_is_bounded_and_names_stay_text(ctffs, tmp_path):
    rng, names = random.Random(0), [f"<f{n}>&\x01" for n in range(30)]
    trace = Trace(2)
    cls = trace.event_class("</text>", Struct(dict.fromkeys(names, U8)))
    events = [cls(n, {name: rng.choice((0, 255)) for name in names}) for n in range(2048)]
    trace.stream("s").fill(events, 500)
    plot = Plot(ctffs.cat(trace.write(tmp_path), "events/<%2Ftext>.svg"))
    assert len(plot.of_class("trail")) == 24 and "6 numeric fields after the first 24" in plot.text
    assert "<f23>&\\x01" in plot.text


def test_without_a_clock(ctffs, tmp_path):
    trace = Trace(clock=None)
    cls = trace.event_class("e", Struct(n=U8))
    trace.stream("s").packet([cls(n=1), cls(n=2)])
    plot = Plot(ctffs.cat(trace.write(tmp_path), "events/e.svg"))
    assert "not drawn: 2 without a clock" in plot.text and not plot.of_class("tick")


@pytest.mark.parametrize("count", [300, 5000])
def test_durations_are_where_the_axes_say(ctffs, tmp_path, count):
    rng, slow = random.Random(0), count // 3
    durations = [int(rng.lognormvariate(8, 0.5)) for _ in range(count)]
    durations[slow] = 900_000
    plot = Plot(ctffs.cat(jobs(tmp_path, durations, 10**6), "spans/begin..end.svg"))
    assert f"{count:,} spans: shortest {min(durations)}ns" in plot.text
    x, y = min(plot.dots(r"i\d.*"), key=lambda dot: dot[1])
    assert plot.duration_at(y) == pytest.approx(900_000, rel=0.1)
    assert plot.time_at(x) == pytest.approx((slow + 0.9) * 10**6, abs=count * 10**6 / 200)
    lines = sorted({int(line.get("y")) for line in plot.of_class("rank")}, reverse=True)
    for percent, y in zip((50, 99), lines, strict=True):
        assert plot.percentile(percent) == pytest.approx(rank(durations, percent), rel=0.01)
        assert plot.duration_at(y) == pytest.approx(rank(durations, percent), rel=0.05)
    longest = max(plot.of_class("rate"), key=lambda bar: int(bar.get("width")))
    assert plot.duration_at(int(longest.get("y"))) == pytest.approx(math.exp(8), rel=0.5)


def test_slight_jitter_fills_the_axis(ctffs, tmp_path):
    durations = [1_000_000 + n * 37 % 1000 * 2 for n in range(1000)]
    plot = Plot(ctffs.cat(jobs(tmp_path, durations, 10**7), "spans/begin..end.svg"))
    heights = [y for _, y in plot.dots(r"i\d.*")]
    assert max(heights) - min(heights) > 300
    median = max(int(line.get("y")) for line in plot.of_class("rank"))
    assert plot.duration_at(median) == pytest.approx(rank(durations, 50), abs=50)


@pytest.mark.parametrize(
    "under, summary, dots",
    [
        ("", "4 spans: shortest 0s", 4),
        ("where/duration_ns:gt:4us/", "1 span of 5us", 1),
        ("where/duration_ns:eq:0/", "1 span of 0s", 1),
        ("where/duration_ns:gt:1s/", "No spans", 0),
        ("time/1h../", "No spans", 0),
    ],
)
def test_one_row_and_none(ctffs, tmp_path, under, summary, dots):
    trace = jobs(tmp_path, [0, 30, 5000, 400], 10**4)
    plot = Plot(ctffs.cat(trace, f"{under}spans/begin..end.svg"))
    assert summary in plot.text and len(list(plot.dots(r"i\d.*"))) == dots


def test_doubtful_rows_are_kept_apart(ctffs, tmp_path):
    recording = Recording("lttng", steps=4000)
    packets = recording.tracers[0].trace.streams[0].packets
    del packets[len(packets) // 3 : len(packets) // 2]
    recording.write(tmp_path)
    rows = ctffs.records(recording, "spans/syscalls.jsonl")
    sure = [row["duration_ns"] for row in rows if not row["doubtful"]]
    plot = Plot(ctffs.cat(recording, "spans/syscalls.svg"))
    assert 0 < len(sure) < len(rows) and f"\n{len(sure):,} spans: " in plot.text
    assert f"{len(rows) - len(sure)} doubtful spans" in plot.text and list(plot.dots("i7.*"))
    assert rank(sure, 99) != pytest.approx(rank([row["duration_ns"] for row in rows], 99), rel=0.03)
    for percent in 50, 99:
        assert plot.percentile(percent) == pytest.approx(rank(sure, percent), rel=0.01)
    only = Plot(ctffs.cat(recording, "where/doubtful:eq:true/spans/syscalls.svg"))
    assert "no percentiles" in only.text and not only.of_class(r"rank|rate|i[3-6].*")


@pytest.mark.parametrize("path", ["events/e.svg", "where/n:gt:0/events/e.svg", "spans/e..e.svg"])
def test_losses_are_marked(ctffs, tmp_path, path):
    trace = Trace()
    cls, stream = trace.event_class("e", Struct(n=U8)), trace.stream("s")
    for n in range(10):
        stream.packet([cls(1000 * n, n=n), cls(1000 * n + 900, n=n)], events_discarded=9 * (n > 5))
    plot = Plot(ctffs.cat(trace.write(tmp_path), path))
    assert "The tracer lost 9 events" in plot.text and plot.of_class("loss")
    for mark in plot.of_class("loss"):
        left, width = int(mark.get("x")), int(mark.get("width"))
        assert [plot.time_at(left), plot.time_at(left + width)] == pytest.approx(
            [5900, 6900], abs=30
        )
    assert not Plot(ctffs.cat(trace, f"time/..5us/{path}")).of_class("loss|.*alarm")


@pytest.mark.concurrent
def test_plots_are_unlisted_files_under_every_narrowing(ctffs, tmp_path):
    trace = samples.make_trace(tmp_path / "trace", "--size", "14M", "--cpus", 3)
    with ctffs.mount(trace, "threads=4") as mount:
        assert not [name for name in mount.list("events") + mount.list("spans") if ".svg" in name]
        assert mount.errno("events/nothing.svg") == errno.ENOENT
        assert mount.errno("where/nothing:eq:1/events/sched_switch.svg") == errno.EINVAL
        stream = mount.records("time/..1ms/events/sched_switch.jsonl")[0]["stream"]
        tid = mount.records("time/..50ms/spans/syscalls.jsonl")[-1]["tid"]
        for under in "", "time/10ms..90ms/", f"streams/{stream}/", f"threads/{tid}/":
            for table, noun in ("events/sched_switch", "events"), ("spans/syscalls", "spans"):
                data = mount.read(f"{under}{table}.svg")
                assert data == ctffs.cat(trace, f"/./{under}{table}.svg", options="threads=1")
                sure = "where/doubtful:eq:false/" if noun == "spans" else ""
                count = mount.read(f"{under}{sure}{table}.tsv").count(b"\n") - 1
                assert f"\n{count:,} {noun}" in Plot(data).text
    assert tool("rsvg-convert", input=data).startswith(b"\x89PNG")


def test_open_spans_are_drawn_where_they_began(ctffs, tmp_path):
    trace = Trace()
    begin, end = trace.event_class("begin"), trace.event_class("end")
    events = [begin(0), end(10), begin(10**6), begin(8 * 10**6), trace.event_class("tick")(10**7)]
    trace.stream("s").fill(events, 500)
    plot = Plot(ctffs.cat(trace.write(tmp_path), "spans/open/begin..end.svg"))
    assert "2 spans" in plot.text
    dots = sorted(plot.dots(r"i\d.*"))
    assert [plot.time_at(x) for x, _ in dots] == pytest.approx([10**6, 8 * 10**6], abs=10**5)
    assert [plot.duration_at(y) for _, y in dots] == pytest.approx([9e6, 2e6], rel=0.1)
