"""spans/callbacks, spans/messages and their arrows, on synthetic traces of ROS 2."""

import json

import pytest

from support.network import G, Network
from support.network import Host as Kernel
from support.recipes import recipe
from support.ros import DISTRIBUTIONS, MS, STAMPED, Host, Node, pipeline
from support.run import ROOT, need, tool
from test_docs import ROS, analyses_page, examples

PAIR = "ros2:callback_start..ros2:callback_end"
DELIVERY = "time_ns duration_ns name publisher subscriber doubtful"


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace"


@pytest.fixture
def read(ctffs, trace):
    def some_columns(path, columns, **options):
        found = ctffs.records(trace, f"{path}.jsonl", **options)
        return [tuple(row[name] for name in columns.split()) for row in found]

    return some_columns


def log(ctffs, trace, table):
    return ctffs.run("cat", trace, f"spans/{table}.csv").stderr.decode()


def talkers(host, other=None):
    talker, listener = Node(host, "talker", 100), Node(other or host, "listener", 200)
    return talker, talker.publisher(10, "/chat"), listener, listener.subscription(10, "/chat")


def chat(time, duration, doubtful=False):
    return time, duration, "/chat", "/talker", "/listener", doubtful


# Callbacks


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_callbacks_are_named(read, trace, distribution):
    host = Host(distribution)
    node = Node(host, "arm", 100, space="/left")
    timer, on_goal = node.timer(10, 2_500_000), node.subscription(20, "/goal", "Arm::go")
    service = node.service(30, "/left/home")
    for time, own in (1000, timer), (2000, on_goal), (3000, service), (4500, timer):
        node.call(time, own)
    node.call(5000, on_goal, intra=True)
    host.write(trace)
    timed = "/left/arm timer 2.5ms", "/left/arm", "timer", None, 2_500_000
    goal = "/left/arm /goal", "/left/arm", "subscription", "/goal", None, None, "Arm::go"
    want = [
        (*timed, None, "on_timer"),
        goal,
        ("/left/arm /left/home", "/left/arm", "service", "/left/home", None, None, None),
        (*timed, 3500, "on_timer"),
        goal,
    ]
    columns = "name node kind topic period_ns interval_ns symbol"
    assert read("spans/callbacks", columns) == want
    assert read("time/@4000../spans/callbacks", columns) == want[3:]
    assert set(read("spans/callbacks", "duration_ns doubtful")) == {(100, False)}


def test_the_pair_is_still_listed(ctffs, read, trace):
    pipeline(frames=3)[0].write(trace)
    assert {name.split(".")[0] for name in ctffs.ls(trace, "spans")} >= {"callbacks", "messages"}
    assert f"{PAIR}.csv" in ctffs.ls(trace, "spans")
    columns = "time_ns duration_ns tid"
    assert read(f"spans/{PAIR}", columns) == read("spans/callbacks", columns) != []


def test_a_reused_handle_is_another_callback(read, trace):
    host = Host()
    first = Node(host, "first", 100)
    second = Node(host, "second", 100, beside=first)
    timer = first.timer(10, MS)
    first.call(1000, timer)
    second.call(3000, second.timer(2000, G, symbol=None, reuse=timer))
    first.call(5000, first.subscription(4000, "/a", reuse=timer))
    host.write(trace)
    assert read("spans/callbacks", "name interval_ns symbol") == [
        ("/first timer 1ms", None, "on_timer"),
        ("/second timer 1s", None, None),
        ("/first /a", None, "on_message"),
    ]


def test_threads_nesting_and_hangs(read, trace):
    host = Host()
    node = Node(host, "n", 100)
    outer, inner, stuck = (node.timer(10 * n, n * MS) for n in (1, 2, 3))
    node.call(1000, outer, 500)
    node.call(1100, inner)
    node.call(1150, inner, 700, tid=101)
    node.call(1300, stuck, None)  # it throws
    node.call(1400, stuck, None, tid=102)
    host.write(trace)
    assert read("spans/callbacks", "tid duration_ns interval_ns") == [
        (100, 100, None),
        (100, 500, None),
        (101, 700, 50),
    ]
    assert read("spans/open/callbacks", "tid name") == [(102, "/n timer 3ms")]
    assert ("/n timer 1ms", 400, 0) in read("profile/spans", "name self_ns unfinished")


def test_the_log_says_why_names_are_missing(ctffs, read, trace):
    host = Host()
    talker, out, listener, on_chat = talkers(host)
    timer = talker.timer(20, MS)
    talker.take(1000, on_chat, talker.publish(900, out))  # it polls
    talker.emit(1010, "rclcpp_executor_get_next_ready")
    talker.call(1020, timer)
    listener.receive(2500, on_chat, talker.publish(2000, out))
    host.write(trace, keep=lambda time, name: time > 100)
    assert read("spans/callbacks", "name node kind") == [
        (hex(own.callback), None, None) for own in (timer, on_chat)
    ]
    assert read("spans/messages", DELIVERY) == [(2000, 500, None, None, None, False)]
    for _ in "anew", "from the index":
        said = log(ctffs, trace, "callbacks")
        assert "process 200 have no names: tracing began after its nodes did" in said
    host.write(trace.parent / "whole")
    assert not log(ctffs, trace.parent / "whole", "callbacks")


def test_names_from_a_session_that_has_only_those(ctffs, read, trace):
    host, times = pipeline(frames=2)
    host.write(trace / "snapshot", keep=lambda time, name: time < MS)
    host.write(trace / "runtime", keep=lambda time, name: time > MS)
    assert read("spans/messages", "time_ns name subscriber")[0] == (
        times[0][0],
        "/image",
        "/detector",
    )
    assert not log(ctffs, trace, "callbacks")


def test_a_loss_may_hide_that_a_handle_was_reused(read, trace):
    host = Host()
    node = Node(host, "n", 100)
    timer = node.timer(10, MS)
    node.call(1000, timer)
    node.emit(1500, "app:mark")
    node.timer(2000, G, reuse=timer)
    node.emit(2500, "app:mark")
    node.call(3000, timer)
    node.call(5000, node.timer(4000, 2 * G))
    host.write(trace, lost=(2000, 2500))
    assert read("spans/callbacks", "time_ns interval_ns doubtful") == [
        (1000, None, False),
        (3000, None, True),
        (5000, None, False),
    ]


@pytest.mark.parametrize(
    "apart, doubts",
    [(("_init", "_added"), (False, False)), ("_added", (False, True)), ("_init", (True, True))],
)
def test_only_a_channel_with_definitions_can_lose_one(read, trace, apart, doubts):
    host = Host()
    talker, out, listener, on_chat = talkers(host)
    for time in 1000, 2000, 3000, 4000:
        listener.receive(time + 200, on_chat, talker.publish(time, out))
    host.write(trace, lost=(2000, 3000), apart=lambda name: name.endswith(apart))
    assert read("spans/callbacks", "name doubtful")[-1] == ("/listener /chat", doubts[0])
    assert read("spans/messages", DELIVERY)[-1] == chat(4000, 200, doubts[1])


# Messages


@pytest.mark.parametrize("distribution", STAMPED)
def test_a_message_reaches_every_subscriber(read, trace, distribution):
    host = Host(distribution)
    talker, out, listener, on_chat = talkers(host)
    logger = Node(host, "logger", 300)
    on_log = logger.subscription(10, "/chat")
    first, second, _ = (talker.publish(time, out) for time in (1000, 1100, 1200))
    listener.take(1250, on_chat, None)
    listener.receive(1300, on_chat, first)
    listener.receive(1310, on_chat, second, tid=201)
    logger.receive(4000, on_log, first)
    host.write(trace)
    want = [chat(1000, 300), chat(1100, 210), (1000, 3000, "/chat", "/talker", "/logger", False)]
    assert read("spans/messages", DELIVERY) == want
    assert read("spans/messages", "tid") == [(200,), (201,), (300,)]
    assert read("time/@3000../spans/messages", DELIVERY) == want[2:]
    assert read("time/..@2000/spans/open/messages", "time_ns subscriber") == [(1000, "/logger")]
    assert read("spans/open/messages", "name") == []
    assert ("/chat", 3, 0) in read("profile/spans", "name count unfinished")


def test_humble_as_shipped_is_refused_with_the_cause(ctffs, trace):
    pipeline("humble", 2)[0].write(trace)
    refusal = ctffs.run("cat", trace, "spans/messages.csv", status=1).stderr.decode()
    assert "before Jazzy" in refusal and "dds:write" in refusal


@pytest.mark.parametrize("distribution", ["humble-caret", "iron", "jazzy"])
def test_delivery_within_a_process(ctffs, read, trace, distribution):
    host = Host(distribution)
    talker = Node(host, "talker", 100)
    listener, logger = (Node(host, name, 100, beside=talker) for name in ("listener", "logger"))
    out, on_chat = talker.publisher(10, "/chat"), listener.subscription(20, "/chat", depth=2)
    on_log = logger.subscription(30, "/chat")
    # The third takes the place of the first in the listener's buffer.
    first, second, third = (
        talker.publish_intra(t, out, on_chat, on_log) for t in (1000, 1100, 1200)
    )
    listener.take(1500, on_chat, talker.publish(1210, out))  # and rclcpp drops it
    listener.receive_intra(2000, on_chat, second[0])
    listener.receive_intra(3000, on_chat, third[0])
    logger.receive_intra(4000, on_log, first[1])
    host.write(trace)
    assert read("spans/messages", DELIVERY) == [
        chat(1100, 900),
        chat(1200, 1800),
        (1000, 3000, "/chat", "/talker", "/logger", False),
    ]
    said = log(ctffs, trace, "messages")
    assert ("only deliveries within a process" in said) == (distribution == "iron")


def test_a_take_is_not_for_another_callback(read, trace):
    host = Host()
    talker, out, listener, on_chat = talkers(host)
    others = listener.timer(20, MS), listener.subscription(30, "/chat")
    for time, other in zip((1000, 2000), others):
        listener.take(time + 100, on_chat, talker.publish(time, out))
        listener.call(time + 200, other)
    listener.receive(3100, on_chat, talker.publish(3000, out))
    host.write(trace)
    assert read("spans/messages", DELIVERY) == [chat(3000, 100)]


def test_equal_stamps_are_told_apart_by_topic_or_doubtful(read, trace):
    host = Host()
    talker, out, listener, on_chat = talkers(host)
    news, on_news = talker.publisher(20, "/news"), listener.subscription(20, "/news")
    listener.receive(1500, on_chat, talker.publish(1000, out, stamp=7))
    listener.receive(1700, on_news, talker.publish(1100, news, stamp=7))
    talker.publish(2000, out, stamp=8)
    listener.receive(2500, on_chat, talker.publish(2100, out, stamp=8))
    host.write(trace)
    assert read("spans/messages", "time_ns name doubtful") == [
        (1000, "/chat", False),
        (1100, "/news", False),
        (2000, "/chat", True),
    ]


@pytest.mark.parametrize(
    ("depth", "delivered"), [(10, [2000]), (500, [1000, 2000]), (0, [1000, 2000])]
)
def test_a_publisher_keeps_what_a_queue_can_hold(read, trace, depth, delivered):
    host = Host()
    talker, listener = Node(host, "talker", 100), Node(host, "listener", 200)
    out, on_chat = talker.publisher(10, "/chat"), listener.subscription(10, "/chat", depth=depth)
    latched, on_map = talker.publisher(20, "/map"), listener.subscription(20, "/map")
    listener.receive(90_000, on_map, talker.publish(500, latched))
    sent = [talker.publish(1000 + 10 * n, out) for n in range(1100)]
    listener.receive(50_000, on_chat, sent[0])
    listener.receive(60_000, on_chat, sent[100])
    host.write(trace)
    assert read("spans/messages", "time_ns") == [(time,) for time in [*delivered, 500]]
    counts = "/chat", len(delivered), 2 - len(delivered)
    assert counts in read("profile/spans", "name count unfinished")


def test_a_lost_publish_gives_no_true_row(read, trace):
    host = Host()
    talker, out, listener, on_chat = talkers(host)
    for time in 1000, 2000, 3000:
        listener.receive(time + (2000 if time > 1000 else 200), on_chat, talker.publish(time, out))
    host.write(trace, lost=(2001, 3001))
    assert read("spans/messages", DELIVERY) == [chat(1000, 200), chat(2000, 3000, True)]


def test_containers_stay_apart(read, trace):
    host = Host()
    for n, name in enumerate(["left", "right"]):
        eye, brain = (Node(host, f"{name}{pid}", pid, pid_ns=7 + n) for pid in (1, 2))
        out, own = eye.publisher(10, f"/{name}"), brain.subscription(10, f"/{name}")
        brain.receive(2000 + n, own, eye.publish(1000 + 10 * n, out))
    host.write(trace)
    assert read("spans/messages", DELIVERY) == [
        (1000, 1000, "/left", "/left1", "/left2", False),
        (1010, 991, "/right", "/right1", "/right2", False),
    ]
    assert read("spans/callbacks", "name") == [("/left2 /left",), ("/right2 /right",)]


def two_hosts(trace, offset):
    """Messages take 300 ns each way, and both processes have one pid."""
    a, b = Host(name="a"), Host(name="b", offset=offset)
    ping, pong = Node(a, "ping", 100), Node(b, "pong", 100)
    for time, source, sink, topic in (10_000, ping, pong, "/there"), (20_000, pong, ping, "/back"):
        message = source.publish(time, source.publisher(time - 100, topic))
        sink.receive(time + 300, sink.subscription(time - 50, topic), message)
    a.write(trace / "a/ust")
    b.write(trace / "b/ust")


BOTH_WAYS = [(300, "/ping", "/pong", False), (300, "/pong", "/ping", False)]
BETWEEN = "duration_ns publisher subscriber doubtful"


def test_two_hosts(ctffs, read, trace):
    two_hosts(trace, 0)
    assert read("spans/messages", BETWEEN) == BOTH_WAYS
    assert not log(ctffs, trace, "messages")


def test_a_message_that_comes_too_early_shows_that_clocks_disagree(ctffs, read, trace):
    two_hosts(trace, 1000)
    assert read("spans/messages", BETWEEN) == [(1300, "/ping", "/pong", True)]
    assert "a/ust takes a message 703 ns before b/ust publishes" in log(ctffs, trace, "messages")
    assert read("spans/messages", BETWEEN, options="shift=b:-1us") == BOTH_WAYS


def test_so_does_a_tcp_segment(read, trace):
    two_hosts(trace, 100)
    for name, kernel in Network(Kernel("a"), Kernel("b", MS)).talk("a", "b").hosts.items():
        kernel.kernel("header").write(trace / name / "kernel")
    assert read("spans/messages", "duration_ns doubtful") == [(400, True), (200, True)]


# Across chapters, and in the timeline


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """(trace, deliveries). A chapter ends at a frame's ballast, while that frame is on its way."""
    host, times = pipeline(frames=150, ballast=90_000)
    deliveries = [(sent, start, "/image", 100, 101) for sent, start, _, _ in times]
    deliveries += [(sent, start, "/objects", 101, 102) for _, _, sent, start in times]
    return host.write(tmp_path_factory.mktemp("long")), sorted(deliveries)


def arrows(viewer):
    def end(side):
        return (
            f"join slice {side} on {side}.id = slice_{side[1:]} "
            f"join thread_track t{side} on t{side}.id = {side}.track_id "
            f"join thread h{side} on h{side}.utid = t{side}.utid"
        )

    source = f"flow {end('_out')} {end('_in')}"
    return sorted(viewer.select("_out.ts, _in.ts, _in.name, h_out.tid, h_in.tid", source))


def test_chapters_join_up(ctffs, viewer, long):
    trace, deliveries = long
    with ctffs.mount(trace) as mount:
        found = mount.records("spans/messages.jsonl")
        assert mount.status()["chapters replayed"] >= 3
        timers = mount.records("where/kind:eq:timer/spans/callbacks.jsonl")
        viewer.load(mount.read("profile/timeline.pftrace"))
    ends = [(row["time_ns"], row["time_ns"] + row["duration_ns"], row["name"]) for row in found]
    assert sorted(ends) == [delivery[:3] for delivery in deliveries]
    assert [row["interval_ns"] for row in timers] == [None] + [50 * MS] * 149
    assert arrows(viewer) == deliveries
    source = "flow join slice s on s.id = slice_in join slice p on p.id = s.parent_id"
    assert sorted(viewer.select("p.name", source)) == sorted(
        [("/detector /image",), ("/planner /objects",)] * 150
    )
    assert not viewer.select("name", "slice where name glob 'ros2:callback*'")


def test_arrows_cross_the_edges_of_a_window(ctffs, viewer, long):
    trace, deliveries = long
    begin, end = deliveries[40][0] + 1000, deliveries[250][0] + 1000
    viewer.load(ctffs.cat(trace, f"time/@{begin}..@{end}/profile/timeline.pftrace"))
    assert arrows(viewer) == [d for d in deliveries if d[0] < end and d[1] >= begin]
    viewer.load(ctffs.cat(trace, "threads/101,102/profile/timeline.pftrace"))
    assert arrows(viewer) == [d for d in deliveries if d[2] == "/objects"]


def test_the_examples_are_true(ctffs, trace):
    manual = analyses_page(*ROS)
    found = examples(manual + (ROOT / "docs/ros2.md").read_text())
    assert len(found) == 3
    with ctffs.mount(pipeline()[0].write(trace)) as mount:
        for command, shown in found:
            assert tool("sh", "-c", command, cwd=mount.path).decode().splitlines() == shown


def test_the_recipe_for_end_to_end_latency(ctffs, trace):
    need("duckdb")
    host, times = pipeline()
    script = recipe("From sensor to actuator", page="ros2.md").replace("duckdb", "duckdb -json")
    with ctffs.mount(host.write(trace)) as mount:
        (found,) = json.loads(tool("sh", "-c", script, cwd=mount.path))
    latencies = sorted(planned - sent for sent, _, _, planned in times)
    assert found == {"chains": 200, "median_ns": latencies[99], "max_ns": latencies[-1]}
