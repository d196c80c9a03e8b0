"""-o rules gives a program's own events their meanings. All traces here are synthetic."""

import json
import random
from fnmatch import fnmatch

import pytest

from support import package
from support.faults import deliver, shows
from support.fields import S32, U8, U32, Float, Int, String, Struct
from support.run import records, wait_until
from support.trace import Trace

TASK = Int(8, labels={"IDLE": 9, "IDLE1": 8, "main": 0, "pump": 1})
SWITCH = {"event": "run", "to": "task"}
WAKE = {"event": "ready", "thread": "task"}
ISR = {"begin": "isr_in", "end": "isr_out", "number": "irq"}


class Board:
    """A trace that declares each class at its first event, and a file of rules beside it."""

    KINDS = {"task": TASK, "old": TASK, "volts": Float(32), "irq": Int(8, labels={"uart": 17})}
    KINDS |= {"phase": Int(8, labels={"in": 0, "out": 1})}

    def __init__(self, ctffs, directory, **options):
        self.ctffs, self.path, self.file = ctffs, directory / "trace", directory / "rules.json"
        self.trace, self.classes, self.events = Trace(**options), {}, []

    def add(self, time, class_name, /, context=None, **payload):
        if class_name not in self.classes:
            kinds = {k: String() if isinstance(v, str) else S32 for k, v in payload.items()}
            members = {name: self.KINDS.get(name, kind) for name, kind in kinds.items()}
            self.classes[class_name] = self.trace.event_class(class_name, Struct(members))
        self.events.append(self.classes[class_name](time, payload))
        self.events[-1].common = context or {}

    def write(self, per_packet=50):
        self.stream = self.trace.stream("cpu")
        self.stream.fill(sorted(self.events, key=lambda event: event.time), per_packet)
        self.trace.write(self.path)
        return self

    def rule(self, **rules):
        self.file.write_text(json.dumps(rules, indent=1))

    @property
    def option(self):
        return f"rules={self.file}"

    def cat(self, path):
        return self.ctffs.cat(self.path, path, options=self.option)

    def table(self, path, columns):
        rows = self.ctffs.records(self.path, f"{path}.jsonl", options=self.option)
        return [tuple(row[name] for name in columns.split()) for row in rows]

    def refusal(self):
        done = self.ctffs.run("ls", "-o", self.option, self.path, status=1)
        return done.stderr.decode().removeprefix(f"ctffs: {self.file}:")


@pytest.fixture
def board(ctffs, tmp_path):
    return Board(ctffs, tmp_path)


def add_scheduling(board):
    board.add(100, "run", old=9, task=0, label="Main")
    board.add(200, "ready", task=1)
    board.add(230, "run", old=0, task=1, label="Pump")
    board.add(500, "run", old=1, task=9, label="Idle")
    board.add(600, "isr_in", irq=17)
    board.add(610, "ready", task=0)
    board.add(620, "isr_in", irq=3)
    board.add(625, "isr_out")
    board.add(640, "isr_out")
    board.add(650, "run", old=9, task=0, label="Main")
    board.add(700, "adc", channel=1, volts=3.25)
    board.add(900, "run", old=0, task=8, label="Idle")
    board.add(950, "run", old=8, task=1, label="Pump")


@pytest.fixture
def firmware(board):
    add_scheduling(board)
    return board.write()


# The format as 1.2.0 has it, with every key. Later releases must open this very text.
FIRST_FORMAT = """{
  "thread": ["ctx_task", "channel"], "cpu": [],
  "switch": {"event": "run", "from": "old", "to": "task", "name": "label", "idle": [9, "IDLE1"]},
  "wake": [{"event": "ready", "where": ["task:lt:8"], "thread": "task", "name": "task_label"}],
  "interrupt": {"begin": "isr_in", "end": ["isr_out"], "number": "irq", "name": "irq"},
  "spans": {"handling": {"begin": {"event": "isr_in", "where": "irq:eq:uart"}, "end": "adc",
                         "by": ["stream"], "name": "irq"}},
  "counters": {"supply": {"event": "adc", "value": "volts", "by": "channel", "unit": "V"}}
}
"""


@pytest.fixture
def first(ctffs, tmp_path):
    board = Board(ctffs, tmp_path, event_context=Struct(task=U8))
    add_scheduling(board)
    for event in board.events:
        event.common = {"task": 0 if event.time in (200, 700) else 9}
    board.file.write_text(FIRST_FORMAT)
    return board.write()


def test_the_first_format_opens(first):
    assert first.table("spans/running", "tid duration_ns") == [(0, 130), (1, 270), (0, 250)]
    assert first.table("spans/handling", "name duration_ns") == [("uart", 100)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_files_saved_on_windows(first, encoding):
    want = first.cat("profile/spans.csv")
    first.file.write_bytes(("\ufeff" + FIRST_FORMAT.replace("\n", "\r\n")).encode(encoding))
    assert first.cat("profile/spans.csv") == want
    first.file.write_bytes(first.file.read_bytes().replace(b"V", b"\\"))
    assert first.refusal().startswith("8: ")


@pytest.mark.parametrize("more", [{}, {"from": "old"}, {"to": "task_label"}])
def test_switches_wakes_and_interrupts(firmware, more):
    firmware.rule(switch=SWITCH | {"idle": ["IDLE", 8]} | more, wake=WAKE, interrupt=ISR)
    running = [("main", 0, 130, False), ("pump", 1, 270, False), ("main", 0, 250, False)]
    assert firmware.table("spans/running", "name tid duration_ns doubtful") == running
    assert firmware.table("spans/wakeups", "name duration_ns waker_tid reason") == [
        ("pump", 30, 0, "thread"),
        ("main", 40, None, "interrupt"),
    ]
    assert firmware.table("spans/interrupts", "name number comm duration_ns") == [
        ("irq_3", 3, "idle", 5),
        ("uart", 17, "idle", 40),
    ]
    assert firmware.table("threads/0/spans/states", "name duration_ns")[:4] == [
        ("running", 130),
        ("blocked", 380),
        ("runnable", 40),
        ("running", 250),
    ]
    assert sorted(firmware.table("profile/threads", "comm cpu_ns")) == [
        ("main", 380),
        ("pump", 270),
    ]


def test_no_thread_is_idle_unless_the_rule_says_so(board):
    """Not even in an event that has the name of Linux's."""
    for time, task in enumerate([0, 1, 9, 0]):
        board.add(10 * time, "sched_switch", task=task, label=f"t{task}")
    board.write().rule(switch={"event": "sched_switch", "to": "task", "name": "label"})
    assert board.table("spans/running", "name") == [("t0",), ("t1",), ("t9",)]


def test_tests_decide_what_an_event_is(board):
    for time, phase, task in (0, 0, 0), (10, 1, 1), (30, 0, 1), (60, 1, 0), (100, 0, 0):
        board.add(time, "run", phase=phase, task=task)
        board.add(time + 1, "isr", phase=phase, irq=17)
    sides = {"begin": "in", "end": "out"}
    isr = {side: {"event": "isr", "where": f"phase:eq:{phase}"} for side, phase in sides.items()}
    board.write().rule(switch=SWITCH | {"where": "phase:eq:in"}, interrupt=isr | {"number": "irq"})
    assert board.table("spans/running", "name duration_ns") == [("main", 30), ("pump", 70)]
    assert board.table("spans/interrupts", "name duration_ns") == [("uart", 10), ("uart", 30)]


def test_interrupts_without_numbers_go_by_their_events(board):
    for time, name in enumerate(["tick_in", "spi_in", "spi_out", "tick_out"]):
        board.add(time, name)
    board.write().rule(interrupt=[{"begin": f"{n}_in", "end": f"{n}_out"} for n in ("tick", "spi")])
    assert board.table("spans/interrupts", "name duration_ns") == [("spi_in", 1), ("tick_in", 3)]


def test_a_column_may_tell_the_thread_and_the_cpu(ctffs, tmp_path):
    board = Board(ctffs, tmp_path, event_context=Struct(who=TASK, core=U8))
    for time, name, who in (0, "on", 0), (5, "on", 1), (20, "off", 0), (45, "off", 1):
        board.add(time, name, {"who": who, "core": who})
    board.write().rule(thread="ctx_who", spans={"work": {"begin": "on", "end": "off"}})
    want = [("main", 20, False), ("pump", 40, False)]
    assert board.table("spans/work", "comm duration_ns doubtful") == want
    board.rule(cpu="ctx_core", interrupt={"begin": "on", "end": "off"})
    assert board.table("spans/interrupts", "cpu duration_ns") == [(0, 20), (1, 40)]


def test_cores_that_have_a_stream_each(board):
    for time, task in (0, 0), (10, 1), (30, 2), (50, 3):
        board.add(time, "run", task=task)
    for core in 0, 1:
        board.trace.stream(f"core{core}").packet(board.events[core::2])
    board.trace.write(board.path)
    board.rule(switch=SWITCH)
    assert board.table("spans/running", "doubtful") == [(True,)] * 3
    board.rule(switch=SWITCH, cpu="stream")
    want = [(0, 0, 30, False), (1, 1, 40, False)]
    assert board.table("spans/running", "cpu tid duration_ns doubtful") == want


def test_a_lost_switch_leaves_the_turns_around_it_in_doubt(board):
    for n in range(12):
        board.add(10 * n, "run", task=n % 3)
    board.write(per_packet=3).rule(switch=SWITCH)
    del board.stream.packets[1]
    board.trace.write(board.path)
    doubt = dict(board.table("spans/running", "time_ns doubtful"))
    assert [doubt[time] for time in (0, 20, 70, 100)] == [False, True, False, False]


def test_a_refusal_points_to_the_rules(firmware):
    done = firmware.ctffs.run("cat", firmware.path, "spans/running.csv", status=1)
    assert b"see ctffs-rules(5)" in done.stderr


def test_spans_of_one_class(board):
    for time, text in enumerate(["fft_start", "io_start", "fft_end", "other", "io_end", "fft_end"]):
        board.add(10 * time, "mark", text=text)

    def marks(word):
        sides = {"begin": "start", "end": "end"}
        return {s: {"event": "mark", "where": [f"text:eq:{word}_{e}"]} for s, e in sides.items()}

    both = [marks(word) | {"name": "text"} for word in ("fft", "io")]
    board.write().rule(spans={"fft": marks("fft"), "a/b c": both})
    assert board.table("spans/fft", "name duration_ns end_text") == [("fft", 20, "fft_end")]
    assert board.table("spans/a%2Fb c", "name duration_ns") == [("fft_start", 20), ("io_start", 30)]
    assert ("fft", "fft", 1, 1) in board.table("profile/spans", "table name count unfinished")
    listed = board.ctffs.run("ls", "-o", board.option, board.path, "spans").stdout
    assert b"a%2Fb c.csv\n" in listed and b"fft.csv\n" in listed


def test_spans_that_several_classes_begin_and_end(board):
    board.add(0, "get", id=1, url="/a")
    board.add(1, "put", size=7, url="/b", id=2)
    board.add(2, "get", id=3, url="")
    board.add(10, "reply", request=2, status=200)
    board.add(20, "reset", why="late", request=1)
    board.add(30, "reply", request=3, status=404)
    rule = {"begin": ["get", "put"], "end": ["reply", "reset"], "by": "id:request", "name": "url"}
    board.write().rule(spans={"web": rule})
    assert board.table("spans/web", "name duration_ns id size end_status end_why") == [
        ("/b", 9, 2, 7, 200, None),
        ("/a", 20, 1, None, None, "late"),
        ("web", 28, 3, None, 404, None),
    ]
    assert board.cat("spans/web.parquet").startswith(b"PAR1")


def test_a_rule_replaces_a_suggested_pair_and_a_kind_without_events(board):
    board.add(0, "job_begin")
    board.add(5, "job_end")
    board.write().rule(spans={"calls": {"begin": "job_begin", "end": "job_end"}})
    assert board.table("profile/spans", "table total_ns") == [("calls", 5)]
    assert board.table("spans/job_begin..job_end", "duration_ns") == [(5,)]


@pytest.mark.parametrize(
    "name, path",
    [
        ("waits", "profile/waits.folded"),
        ("critical-path", "threads/1/profile/critical-path.csv"),
    ],
)
def test_a_rule_may_have_the_name_of_an_inner_table(firmware, name, path):
    def read(rule):
        spans = {rule: {"begin": "isr_in", "end": "adc"}}
        firmware.rule(switch=SWITCH, wake=WAKE, spans=spans)
        paths = f"spans/{rule}.csv", path
        both = firmware.ctffs.cat(firmware.path, *paths, options=firmware.option)
        return both.replace(rule.encode(), b"RULE")

    assert read(name) == read("other")


def test_overlapping_spans_in_the_timeline(board, viewer):
    """With ballast, so that they cross chapters."""
    rng = random.Random(1)
    spans = [(10 * n, 10 * rng.randrange(1, 200) + 1, f"/{n}") for n in range(1, 300)]
    for n, (time, duration, url) in enumerate(spans):
        board.add(time, "accept", id=n, url=url)
        board.add(time + duration, "reply", id=n)
        board.add(time + 2, "ballast", text="x" * 40000)
    rule = {"begin": "accept", "end": "reply", "by": "id", "name": "url"}
    board.write(per_packet=10).rule(spans={"web": rule})
    for under, since, until in ("", 0, 9999), ("time/@1500..@1600/", 1500, 1600):
        viewer.load(board.cat(f"{under}profile/timeline.pftrace"))
        shown = viewer.select("ts, dur, name", "slice where category = 'web'")
        assert sorted(shown) == [s for s in spans if s[0] < until and s[0] + s[1] >= since]


def counters(viewer, timeline):
    viewer.load(timeline)
    source = "counter join counter_track on track_id = counter_track.id"
    return sorted(viewer.select("name, ts, value", source))


def test_counters(board, viewer):
    for time, task, volts in (10, 0, 1.5), (20, 1, -2.0), (30, 0, float("nan")), (40, 0, 3.0):
        board.add(time, "adc", task=task, volts=volts, raw=time)
    supply = {"event": "adc", "value": "volts", "by": "task", "unit": "V"}
    late = {"event": "adc", "value": ["raw", "task"], "where": "raw:gt:30"}
    board.write().rule(counters={"supply": supply, "late": late})
    last = [("late raw", 40, 40), ("late task", 40, 0)]
    assert counters(viewer, board.cat("profile/timeline.pftrace")) == last + [
        ("supply main (V)", 10, 1.5),
        ("supply main (V)", 40, 3),
        ("supply pump (V)", 20, -2),
    ]
    assert counters(viewer, board.cat("time/@25..@35/profile/timeline.pftrace")) == [
        ("supply main (V)", 25, 1.5),
        ("supply pump (V)", 25, -2),
    ]


@pytest.mark.parametrize("name", ["power_cpu_frequency", "power:cpu_frequency"])
def test_cpu_frequency_needs_no_rule(ctffs, tmp_path, viewer, name):
    trace = Trace()
    change = trace.event_class(name, Struct(state=U32, cpu_id=U32))
    trace.stream("s").packet([change(5, state=800000, cpu_id=1), change(9, state=2400, cpu_id=0)])
    assert counters(viewer, ctffs.cat(trace.write(tmp_path), "profile/timeline.pftrace")) == [
        ("Frequency of CPU 0 (kHz)", 9, 2400),
        ("Frequency of CPU 1 (kHz)", 5, 800000),
    ]


def test_changed_rules_never_get_stale_answers(firmware):
    span = {"begin": "isr_in", "end": "isr_out"}
    counter = {"event": "adc", "value": "volts"}
    rules = {"switch": SWITCH, "wake": WAKE, "interrupt": ISR}
    rules |= {"spans": {"own": span}, "counters": {"c": counter}}
    changes = [
        {},
        {"switch": SWITCH | {"name": "label"}},
        {"switch": SWITCH | {"idle": 9}},
        {"switch": SWITCH | {"to": "old"}},
        {"wake": WAKE | {"where": "task:eq:1"}},
        {"interrupt": span},
        {"thread": "channel"},
        {"spans": {"own": span | {"name": "irq"}}},
        {"spans": {"own": span | {"by": "stream"}}},
        {"counters": {"c": counter | {"unit": "volt"}}},
    ]
    paths = [f"spans/{name}.csv" for name in ("running", "wakeups", "interrupts", "own")]
    paths += ["spans/own.parquet", "threads/0/all/events.csv", "profile/spans.csv"]
    paths += ["profile/threads.csv", "profile/timeline.pftrace"]
    answers = set()
    for change in changes:
        firmware.rule(**rules | change)
        fresh = firmware.ctffs.cat(firmware.path, *paths, options=f"{firmware.option},index=none")
        with firmware.ctffs.mount(firmware.path, firmware.option) as mount:
            assert b"".join(map(mount.read, paths)) == fresh
        answers.add(fresh)
    assert len(answers) == len(changes)
    assert firmware.ctffs.rows(firmware.path, "profile/threads.csv") == []


@pytest.mark.parametrize(
    "text, message",
    [
        ('{\n"swich": {}}', "2: `swich` is no key of the rules, * did you mean `switch`?"),
        ('{"wake": [\n{"event": "ready",\n"thraed": 1}]}', "3: `thraed` * did you mean `thread`?"),
        ('{"switch":\n{"event": "run"}}', "2: `switch` needs `to`"),
        ('{"switch": {"event": ["run",\n"runn"], "to": "task"}}', "2: no * did you mean `run`?"),
        ('{"switch": {"event": "run",\n\n"to": "tsak"}}', "3: run has no * did you mean `task`?"),
        ('{"switch": {"event": "run", "to": "label"}}', "1: * is not an integer"),
        ('{"switch": {"event": "run", "to": "task", "idle": "IDEL"}}', "1: * mean `IDLE`?"),
        ('{"switch": {"event": "run", "to": "task", "idle": 1.5}}', "1: * an integer or a label"),
        ('{"thread": "tusk"}', "1: no class has a column `tusk`; did you mean `task`?"),
        ('{"switch": "run"}', "1: `switch` takes an object, *"),
        ('{"interrupt": {"begin": "run", "end": "run"}}', "1: * each needs `where`"),
        (
            '{"switch": {"event": "run", "to": "task"},\n'
            '"wake": {"event": "run", "thread": "old"}}',
            "2: run already has another meaning, from line 1",
        ),
        ('{"counters": {"a\\"{": {"event": "run",\n"value": "label"}}}', "2: * is not a number"),
        ('{"spans": {"a": {"begin": "run", "end": "adc",\n"by": "task"}}}', "2: adc has no *"),
        (
            '{"spans": {"a": {"begin": "run", "end": "run",\n"where": "old:is:1"}}}',
            "2: a test is *",
        ),
        ('{"spans": {"a..b": {"begin": "run", "end": "adc"}}}', "1: * or have `..`"),
        (
            '{"switch": {"event": "run", "to": "task"},\n'
            '"spans": {"running": {"begin": "run", "end": "adc"}}}',
            "2: this trace already has spans/running",
        ),
        ('{"thread": "task",\n"thread": "old"}', "2: *duplicate object key*"),
        ('{"thread": "task",\n}', "2: this is not JSON: *; remove the comma before that"),
        ("// Mine\n{}", "1: this is not JSON: *; JSON has no comments"),
        ("", "* is empty"),
        ("[]", "1: the rules are one object, *"),
    ],
)
def test_a_mistake_is_refused_with_its_line(firmware, text, message):
    firmware.file.write_text(text)
    assert fnmatch(firmware.refusal().strip(), message)


@pytest.mark.parametrize("command", ["index", "check", "ls"])
def test_every_command_reads_the_rules(firmware, command):
    done = firmware.ctffs.run(command, "-o", firmware.option, firmware.path, status=1)
    assert b"cannot open the rules" in done.stderr
    firmware.file.write_text(" " * (256 << 10) + "{}")
    done = firmware.ctffs.run(command, "-o", firmware.option, firmware.path, status=1)
    assert b"limit of 256 KiB" in done.stderr
    firmware.rule()
    firmware.ctffs.run(command, "-o", firmware.option, firmware.path)


def test_diff_reads_both_traces_by_the_rules(firmware):
    firmware.rule(interrupt=ISR)
    flags = "--format", "jsonl", "-o", firmware.option
    found = records(firmware.ctffs.run("diff", *flags, firmware.path, firmware.path).stdout)
    assert ("uart", 40, 40) in [(r["name"], r["total_ns_a"], r["total_ns_b"]) for r in found]


def test_python_takes_the_rules_as_an_option(firmware, site):
    firmware.rule(spans={"own": {"begin": "isr_in", "end": "isr_out"}})
    script = """import ctffs
table = ctffs.spans(trace, "own", options={"rules": rules})
result = table["duration_ns"].to_pylist()"""
    names = {"trace": firmware.path, "rules": firmware.file}
    assert package.run(site, firmware.ctffs.env, script, **names) == [5, 40]


def test_under_follow_a_class_may_come_later(board):
    board.add(1, "boot")
    board.write().rule(switch=SWITCH, wake=WAKE | {"thread": "tsak"})
    assert "no event class is named `run`" in board.refusal()
    with board.ctffs.mount(board.path, f"{board.option},follow") as mount:
        assert b"will apply if one appears" in mount.read(".ctffs/log")
        assert mount.list("spans") == []
        add_scheduling(board)
        declared = (board.path / "metadata").read_bytes()
        later = board.trace.metadata()
        assert later.startswith(declared)
        with open(board.path / "metadata", "ab") as file:
            file.write(later[len(declared) :])
        deliver(board.stream.packet(board.events[1:]))
        wait_until(lambda: b"did you mean `task`?" in (mount / ".ctffs/log").read_bytes(), "a log")
        board.rule(switch=SWITCH)
        shows(mount / "spans/running.csv", board.cat("spans/running.csv"))
