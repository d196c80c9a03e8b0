"""The summaries, streams.csv, lost.csv and the picture."""

import json
import re
from xml.etree import ElementTree

import pytest

from support import samples
from support.fields import U32, Struct
from support.trace import PACKET_FIELDS, SIZES, Trace

SVG = "{http://www.w3.org/2000/svg}"
REPORTS = "summary.txt summary.json streams.csv lost.csv schema.json schema.sql overview.svg"


def counting(counters, ctf=1, bits=64, **options):
    """A packet for each (sequence, discarded): the nth has events at 1000n + 100 and + 200."""
    widths = PACKET_FIELDS | {"packet_seq_num": bits, "events_discarded": bits}
    trace = Trace(ctf, **{"packet_fields": widths} | options)
    tick, stream = trace.event_class("tick", Struct(n=U32)), trace.stream("s")
    for n, (sequence, discarded) in enumerate(counters):
        events = [tick(1000 * n + 100, n=n), tick(1000 * n + 200, n=n)]
        stream.packet(events, packet_seq_num=sequence, events_discarded=discarded)
    return trace


def lost(ctffs, trace, under=""):
    return ctffs.cat(trace, f"{under}info/lost.csv").decode().splitlines()[1:]


def summary(ctffs, trace, under=""):
    return json.loads(ctffs.cat(trace, f"{under}info/summary.json"))


def picture(ctffs, trace, under=""):
    return ElementTree.fromstring(ctffs.cat(trace, f"{under}info/overview.svg"))


def of_class(svg, name):
    return [element for element in svg.iter() if element.get("class") == name]


def test_losses_are_differences_between_packets(ctffs, tmp_path, ctf):
    trace = counting([(5, 0), (6, 7), (9, 7), (11, 10)], ctf).write(tmp_path)
    assert lost(ctffs, trace) == [
        "200,1200,s,events,7",
        "1200,2100,s,packets,2",
        "2200,3200,s,events,3",
        "2200,3100,s,packets,1",
    ]
    assert lost(ctffs, trace, "time/@1201..@2200/") == ["1200,2100,s,packets,2"]
    assert lost(ctffs, trace, "time/@1500..@1500/") == []
    assert "lost 10 events and 3 packets;" in ctffs.cat(trace, "info/summary.txt").decode()
    text = ctffs.cat(trace, "time/@300..@400/info/summary.txt").decode()
    assert text.startswith("No events")
    assert "WARNING: the tracer lost 7 events in or near this window" in text


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_counters_wrap(ctffs, tmp_path, bits):
    top = 2**bits - 1
    trace = counting([(top - 1, top - 2), (top, top - 2), (0, 4), (1, 4)], bits=bits)
    assert lost(ctffs, trace.write(tmp_path)) == [",200,s,events,", "1200,2200,s,events,7"]


@pytest.mark.parametrize("bits", [32, 64])
def test_a_restart_is_a_loss_of_unknown_size(ctffs, tmp_path, bits):
    trace = counting([(70, 0), (0, 95), (1, 0), (2, 3)], bits=bits).write(tmp_path / "some")
    unknown = ["200,1200,s,events,", "1200,2200,s,events,"]
    assert lost(ctffs, trace) == [*unknown, "2200,3200,s,events,3"]
    assert b"lost at least 3 events" in ctffs.cat(trace, "info/summary.txt")
    assert summary(ctffs, trace)["lost_events"] is None
    assert summary(ctffs, trace, "time/@2500../")["lost_events"] == 3
    assert lost(ctffs, counting([(70, 0), (0, 0)], bits=bits).write(tmp_path / "none")) == []


def test_first_packet_that_counts_losses(ctffs, tmp_path):
    trace = counting([(0, 40), (1, 40)]).write(tmp_path)
    assert lost(ctffs, trace) == [",200,s,events,"]
    assert lost(ctffs, trace, "time/@201../") == []
    assert b"lost an unknown number of events" in ctffs.run("cat", trace, "all/events.txt").stderr
    told = summary(ctffs, trace)
    assert told["lost_events"] is told["streams"][0]["lost_events"] is None
    assert of_class(picture(ctffs, trace), "loss")


@pytest.mark.parametrize("tracer", ["perf", "other"])
def test_losses_of_perf_are_unknown(ctffs, tmp_path, tracer):
    trace = counting([(0, 0), (1, 0)], env={"tracer_name": tracer}).write(tmp_path)
    told, hidden = summary(ctffs, trace), tracer == "perf"
    assert [told["lost_events"], told["lost_packets"]] == [None if hidden else 0] * 2
    assert told["counts_losses"] == told["streams"][0]["counts_losses"] != hidden
    for name in "summary.txt", "overview.svg":
        assert (b"Losses are unknown" in ctffs.cat(trace, f"info/{name}")) == hidden


def test_losses_in_packets_without_times(ctffs, tmp_path):
    counters, fields = [(0, 0), (1, 0), (2, 6), (3, 6)], SIZES | {"events_discarded": 32}
    trace = counting(counters, packet_fields=fields).write(tmp_path / "clock")
    assert lost(ctffs, trace) == lost(ctffs, trace, "time/@2000..@2001/") == [",,s,events,6"]
    assert lost(ctffs, trace, "time/..@500/") == []
    trace = counting(counters, clock=None).write(tmp_path / "none")
    assert lost(ctffs, trace) == [",,s,events,6"]


def test_streams_name_their_process(ctffs, tmp_path):
    env = {"hostname": "=box", "domain": "ust", "vpid": 77, "procname": 'a,"b'}
    traces = {"one": samples.ticks(env=env), "two": samples.ticks(streams=1, start=9000)}
    samples.write_tree(tmp_path, traces)
    uuid = "00000000-0000-0000-0000-00000000000"
    header, *rows = ctffs.cat(tmp_path, "info/streams.csv").decode().splitlines()
    assert header == "stream,trace,hostname,domain,vpid,procname,uuid,stream_class_id,stream_id"
    assert sorted(rows) == [
        f'one/cpu0,one,\\=box,ust,77,"a,""b",{uuid}1,0,0',
        f'one/cpu1,one,\\=box,ust,77,"a,""b",{uuid}1,0,1',
        f"two/cpu0,two,,,,,{uuid}2,0,0",
    ]
    assert len(ctffs.rows(tmp_path, "streams/one/cpu1/info/streams.csv")) == 1
    told = {trace["name"]: trace["environment"] for trace in summary(ctffs, tmp_path)["traces"]}
    assert told == {"one": env, "two": {}}


def test_packet_reports_size_nothing(ctffs, large):
    with ctffs.mount(large) as mount:
        before = mount.status()
        assert mount.read("info/streams.csv") and mount.read("info/lost.csv")
        sized = [key for key in before if "sized" in key]
        assert sized and all(mount.status()[key] == before[key] for key in sized)


@pytest.mark.parametrize(
    "under", ["", "time/0.5s..+100ms/", "streams/channel0_1/where/event:glob:sched_*/"]
)
def test_the_summary_agrees_with_the_events(ctffs, example, under):
    events, told = (
        ctffs.records(example, f"{under}all/events.jsonl"),
        summary(ctffs, example, under),
    )
    assert told["events"] == len(events)
    assert (told["first_ns"], told["last_ns"]) == (events[0]["time_ns"], events[-1]["time_ns"])
    assert told["origin_ns"] == events[0]["time_ns"] - events[0]["rel_ns"]
    for key, parts in ("event", told["classes"]), ("stream", told["streams"]):
        names = [event[key] for event in events]
        counts = {name: names.count(name) for name in set(names)}
        assert {part["name"]: part["events"] for part in parts if part["events"]} == counts
    lines = ctffs.cat(example, f"{under}info/summary.txt").decode().splitlines()
    assert lines[0].startswith(f"{len(events):,} events")
    assert len(lines) <= 24 and max(map(len, lines)) <= 80


def test_problems_are_announced(ctffs, tmp_path):
    trace = samples.ticks().write(tmp_path)
    assert b"WARNING" not in ctffs.cat(trace, "info/summary.txt")
    (tmp_path / "cpu0").write_bytes((tmp_path / "cpu0").read_bytes()[:-3])
    assert re.search(rb"WARNING: \d+ problem", ctffs.cat(trace, "info/summary.txt"))
    assert summary(ctffs, trace)["problems"] > 0
    assert summary(ctffs, trace, "streams/cpu1/")["problems"] == 0


@pytest.mark.parametrize("under", ["", "time/1s..+20ms/", "time/1h../"])
def test_reports_depend_on_the_selection_alone(ctffs, example, under):
    with ctffs.mount(example) as mount:
        for name in REPORTS.split():
            data = mount.read(f"{under}info/{name}")
            assert data == ctffs.cat(example, f"{under}info/{name}", options="threads=1,index=none")
            assert bytes(example.path) not in data and bytes(mount.path) not in data


@pytest.mark.parametrize("under", ["", "time/1.2345s..+700us/"])
def test_axis_labels_make_windows(ctffs, example, under):
    ticks = {int(e.get("x")): e.text for e in of_class(picture(ctffs, example, under), "tick")}
    labels = [ticks[x] for x in sorted(ticks)]
    assert len(set(labels)) == len(labels) >= 3
    cuts = ["", *labels, ""]
    windows = [f"{under}time/{a}..{b}/" for a, b in zip(cuts, cuts[1:], strict=False)]
    counts = [summary(ctffs, example, window)["events"] for window in windows]
    assert sum(counts) == summary(ctffs, example, under)["events"]


@pytest.mark.parametrize(("under", "bursts"), [("", 3), ("where/n:ne:1/", 2)])
def test_bursts_in_one_block_are_not_smeared(ctffs, tmp_path, under, bursts):
    trace = Trace()
    tick = trace.event_class("tick", Struct(n=U32))
    trace.stream("s").packet(tick(n * 10**6 + i, n=n) for n in range(3) for i in range(50))
    svg = picture(ctffs, trace.write(tmp_path), under)
    (outline,) = (path.get("d") for path in svg.iter(f"{SVG}path"))
    floor = int(re.match(r"M\d+ (\d+)", outline)[1])
    steps = [(int(x), int(y)) for x, y in re.findall(r"H(\d+)V(\d+)", outline)]
    widths = [b[0] - a[0] for a, b in zip(steps, steps[1:], strict=False) if a[1] < floor]
    assert bursts <= len(widths) and sum(widths) <= 4 * bursts


def test_losses_are_marked_where_they_are(ctffs, tmp_path):
    svg = picture(ctffs, counting([(0, 0), (1, 0), (2, 9), (3, 9)]).write(tmp_path))
    (row,), (mark,) = of_class(svg, "row"), of_class(svg, "loss")
    ns_per_pixel = 3101 / int(row.get("width"))
    begin = 100 + (int(mark.get("x")) - int(row.get("x"))) * ns_per_pixel
    assert begin == pytest.approx(1200, abs=8)
    assert int(mark.get("width")) * ns_per_pixel == pytest.approx(1000, abs=8)


@pytest.mark.parametrize("streams", [25, 90, 1100])
def test_many_streams_fit(ctffs, tmp_path, streams):
    svg = picture(ctffs, samples.ticks(streams=streams, packets=1, events=2).write(tmp_path))
    assert int(svg.get("height")) < 1600
    titles = " ".join(title.text for title in svg.iter(f"{SVG}title"))
    assert len(set(re.findall(r"cpu\d+", titles))) == streams


def test_without_a_clock_or_events(ctffs, tmp_path):
    clockless = samples.ticks(clock=None).write(tmp_path / "clockless")
    svg = picture(ctffs, clockless)
    assert "without a clock" in of_class(svg, "head")[0].text and not of_class(svg, "tick")
    assert summary(ctffs, clockless)["first_ns"] is None
    empty = Trace().write(tmp_path / "empty")
    assert of_class(picture(ctffs, empty), "head")[0].text == "No events in 0 streams"
    assert summary(ctffs, empty)["classes"] == []


def test_names_stay_text(ctffs, tmp_path):
    name = "<a>&]]>\x1b\uffff\udcff\n"
    trace = samples.single(Struct(n=U32), [{"n": 1}], name=name, env={"hostname": name})
    trace.write(tmp_path)
    shown = r"<a>&]]>\x1b\xef\xbf\xbf\xff\x0a"
    assert shown in picture(ctffs, trace).itertext()
    text = ctffs.cat(trace, "info/summary.txt").decode()
    assert shown in text and text.replace("\n", "").isprintable()
    assert summary(ctffs, trace)["classes"][0]["name"] == name.replace("\udcff", "\ufffd")


def per_process(host, program, pid):
    return f"{host}/ust/pid/{program}-{pid}-20240102-030405/with/a/long/way/down"


@pytest.mark.parametrize(
    "directories",
    [
        [per_process("the-first-host", "talker", pid) for pid in (4101, 4102, 4202)],
        [per_process(f"the-host-number-{n}", name, 7) for n in (1, 2) for name in ("αβγ", "αβδ")],
    ],
    ids=["pids", "hosts and programs"],
)
def test_long_names_are_cut_where_they_agree(ctffs, tmp_path, directories):
    traces = {name: samples.ticks(streams=1, start=1000 + n) for n, name in enumerate(directories)}
    samples.write_tree(tmp_path, traces)
    streams = [stream["name"] for stream in summary(ctffs, tmp_path)["streams"]]
    lines = ctffs.cat(tmp_path, "info/summary.txt").decode().splitlines()
    assert max(map(len, lines)) <= 80
    in_text = [line.split()[0] for line in lines[-len(streams) :]]
    labels = [label.text for label in of_class(picture(ctffs, tmp_path), "end")]
    in_picture = [label for label in labels if "..." in label]
    assert len(in_picture) == 2 * len(streams)
    for shown in in_text, in_picture[: len(streams)], in_picture[len(streams) :]:
        assert len(set(shown)) == len(streams), shown
        for name, cut in zip(streams, shown):
            assert re.fullmatch(".+".join(map(re.escape, cut.split("..."))), name)


def test_days_are_not_given_in_seconds(ctffs, tmp_path):
    samples.ticks(streams=1, packets=1, events=2, step=510797 * 10**9).write(tmp_path)
    assert ctffs.cat(tmp_path, "info/summary.txt").splitlines()[0].endswith(b"over 5d 21h")


def test_why_no_loss_is_known(ctffs, tmp_path):
    def told(trace):
        return ctffs.cat(trace, "info/summary.txt").decode().splitlines()[1]

    assert "reports no losses" in told(samples.ticks().write(tmp_path / "counted"))
    assert "does not count" in told(samples.ticks(packet_fields=SIZES).write(tmp_path / "not"))
    unwritten = samples.ticks(packets=0).write(tmp_path / "unwritten")
    assert "no packet yet" in told(unwritten)
    (unwritten.path / "cpu0").touch()
    assert "no packet yet" in told(unwritten)
