"""Synthetic traces of a simulated machine, as each tracer writes them, and their true rows."""

import errno
import uuid
from collections import Counter, defaultdict

from .fields import S32, S64, U32, U64, Array, String, Struct
from .machine import CALLBACKS, REQUESTS, SYSCALLS, Machine
from .trace import PACKET_FIELDS, Trace

KERNEL_TABLES = ["running", "wakeups", "syscalls", "interrupts", REQUESTS]
COMMON = ["time_ns", "rel_ns", "duration_ns", "stream", "name", "tid", "pid", "comm", "doubtful"]
FIELD_CLASSES = {"ret": S64, "addr": U64, "callback": U64, "sector": U64, "thread_id": U32}
FIELD_CLASSES |= dict.fromkeys(["pid_ns", "ns_inum", "child_ns_inum", "vtids_length"], U32)
FIELD_CLASSES |= {"vtids": Array(S32, "vtids_length")}
NO_SEQUENCE = {name: bits for name, bits in PACKET_FIELDS.items() if name != "packet_seq_num"}


def struct_of(values):
    kinds = {k: String() if isinstance(v, str) else S32 for k, v in values.items()}
    return Struct({name: FIELD_CLASSES.get(name, kind) for name, kind in kinds.items()})


class Tracer:
    """Writes one trace. say() gives the (class name, payload) of each event that a step makes."""

    directory, tables, env, packet_fields, stream_name = "kernel", [], {}, PACKET_FIELDS, "chan_{}"
    has_cpu_id = True

    def __init__(self, has_context=False):
        self.has_context = has_context

    def context(self, step):
        return {}

    def syscall_name(self, name):
        return name

    def record(self, machine, host, per_packet, ballast):
        """`ballast` bytes in an event after each step make a large trace of few events."""
        context = self.context(machine.steps[0])
        self.trace = Trace(
            uuid=uuid.uuid5(uuid.NAMESPACE_DNS, f"{host}.{self.directory}"),
            env=self.env | {"hostname": host},
            packet_fields=self.packet_fields,
            packet_context=Struct(cpu_id=U32) if self.has_cpu_id else None,
            event_context=struct_of(context) if context else None,
        )
        self.classes, self.first_events, self.steps = {}, {}, {}
        by_cpu = [[] for _ in machine.cpus]
        for step in machine.steps:
            said = list(self.say(step, **step.values))
            if said and ballast and step.what != "tick":
                said.append(("ballast", {"text": "x" * ballast}))
            for delay, (name, payload) in enumerate(said):
                by_cpu[step.cpu].append(self.event(step, delay, name, payload))
        for cpu, events in enumerate(by_cpu):
            self.fill(cpu, events, per_packet, machine.steps[0].time - 1, machine.now + 1)

    def event(self, step, delay, name, payload):
        if name not in self.classes:
            self.classes[name] = self.trace.event_class(name, struct_of(payload))
        event = self.classes[name](step.time + delay, payload)
        # After a switch, the CPU is the next thread's.
        actor = step
        if delay and step.what == "switch":
            actor = type(step)("", step.time, step.cpu, step.values["to"], step.values["comm"], {})
        event.common, self.steps[event] = self.context(actor), actor
        self.first_events.setdefault(step, event)
        return event

    def fill(self, cpu, events, per_packet, begin, last):
        """Each packet begins where the one before it ends."""
        stream = self.trace.stream(self.stream_name.format(cpu))
        for at in range(0, len(events), per_packet):
            rest = events[at + per_packet :]
            end = rest[0].time if rest else last
            times = {"timestamp_begin": begin, "timestamp_end": end}
            stream.packet(events[at : at + per_packet], cpu_id=cpu, **times)
            begin = end


class Lttng(Tracer):
    tables, env = KERNEL_TABLES, {"domain": "kernel", "tracer_name": "lttng-modules"}
    softirq, wakes = "irq_softirq", ["sched_waking", "sched_wakeup"]

    def context(self, step):
        return {"tid": step.thread.tid} if self.has_context else {}

    def syscall(self, step, name, fd=None, ret=None):
        prefix = "compat_" * (step.thread.pid == 200)
        if step.what == "enter":
            return f"{prefix}syscall_entry_{name}", {"fd": fd}
        return f"{prefix}syscall_exit_{name}", {"ret": ret}

    def say(self, step, of=None, comm=None, **values):
        thread = step.thread
        match step.what:
            case "switch":
                old = {"prev_comm": step.comm, "prev_tid": thread.tid}
                new = {"next_comm": comm, "next_tid": values["to"].tid}
                yield "sched_switch", old | {"prev_state": values["state"]} | new
            case "wake" | "wake_new":
                for name in self.wakes if step.what == "wake" else ["sched_wakeup_new"]:
                    yield name, {"comm": comm, "tid": of.tid, "target_cpu": values["target"]}
            case "enter" | "leave":
                yield self.syscall(step, **values)
            case "hard":
                yield "irq_handler_entry", {"irq": values["number"], "name": values["name"]}
            case "hard_exit":
                yield "irq_handler_exit", {"irq": values["number"], "ret": 1}
            case "soft" | "soft_exit":
                side = "entry" if step.what == "soft" else "exit"
                yield f"{self.softirq}_{side}", {"vec": values["number"]}
            case "issue":
                yield "block_rq_issue", values | {"tid": thread.tid, "comm": step.comm}
            case "complete":
                yield "block_rq_complete", values | {"error": 0}
            case "state":
                yield "lttng_statedump_process_state", {"tid": of.tid, "pid": of.pid, "name": comm}
            case "fork":
                both = ("parent", thread), ("child", values["child"])
                ids = {f"{who}_{id}": getattr(t, id) for who, t in both for id in ("tid", "pid")}
                yield "sched_process_fork", ids | {f"{who}_comm": step.comm for who, _ in both}
            case "exec":
                yield "sched_process_exec", {"filename": f"/usr/bin/{step.comm}", "tid": thread.tid}
            case "free":
                yield "sched_process_free", {"tid": of.tid}
            case "tick":
                yield "timer_tick", {"cpu": step.cpu}


class OldLttng(Lttng):
    softirq, wakes, packet_fields = "softirq", ["sched_wakeup"], NO_SEQUENCE

    def syscall(self, step, name, fd=None, ret=None):
        if step.what == "leave":
            return "exit_syscall", {"ret": ret}
        return "compat_" * (step.thread.pid == 200) + f"sys_{name}", {"fd": fd}


class Perf(Lttng):
    """It has no state dump, calls a tid a pid, and puts its contexts in the payload."""

    tables, env = KERNEL_TABLES[:4], {"domain": "kernel", "tracer_name": "perf"}
    softirq, packet_fields, stream_name = "softirq", NO_SEQUENCE, "perf_stream_{}"
    has_cpu_id = False

    def syscall(self, step, name, fd=None, ret=None):
        side, payload = ("enter", {"fd": fd}) if step.what == "enter" else ("exit", {"ret": ret})
        return f"syscalls:sys_{side}_{name}", payload

    def say(self, step, **values):
        own = {"perf_tid": step.thread.tid, "perf_pid": step.thread.pid, "perf_cpu": step.cpu}
        for name, payload in super().say(step, **values) if step.what != "state" else []:
            system = "sched:" if name.startswith("sched") else "irq:" * ("irq" in name)
            kept = {k.replace("tid", "pid"): v for k, v in payload.items() if "pid" not in k}
            yield system + name, own | kept


class RawPerf(Perf):
    def syscall(self, step, name, fd=None, ret=None):
        side, payload = ("enter", {"fd": fd}) if step.what == "enter" else ("exit", {"ret": ret})
        return f"raw_syscalls:sys_{side}", {"id": SYSCALLS[name]} | payload

    def syscall_name(self, name):
        return f"syscall_{SYSCALLS[name]}"


class Zephyr(Tracer):
    tables, has_cpu_id = ["running", "interrupts"], False

    def say(self, step, **values):
        if step.what in ("in", "out"):
            yield f"thread_switched_{step.what}", {"thread_id": step.thread.tid, "name": step.comm}
        elif step.what == "hard_exit":
            yield "isr_exit" + "_to_scheduler" * (values["number"] == 19), {}
        else:
            yield {"hard": "isr_enter", "tick": "idle"}[step.what], {}


class UserSpace(Tracer):
    directory, tables = "ust", ["calls", CALLBACKS]
    env = {"domain": "ust", "tracer_name": "lttng-ust"}

    def context(self, step):
        ids = {"vpid": step.thread.pid, "vtid": step.thread.tid, "procname": step.comm}
        return ids if self.has_context else {}

    def say(self, step, address=None, **values):
        match step.what:
            case "call" | "return":
                side = "entry" if step.what == "call" else "exit"
                yield f"lttng_ust_cyg_profile:func_{side}", {"addr": address}
            case "callback":
                yield "app:callback_start", values | {"is_intra_process": 0}
            case "callback_end":
                yield "app:callback_end", values


# What runs on each host.
SETUPS = {
    "lttng": lambda: [[Lttng(), UserSpace()]],
    "contexts": lambda: [[Lttng(True), UserSpace(True)]],
    "old-lttng": lambda: [[OldLttng()]],
    "old-lttng-tid": lambda: [[OldLttng(True)]],
    "perf": lambda: [[Perf()]],
    "raw-perf": lambda: [[RawPerf()]],
    "zephyr": lambda: [[Zephyr()]],
    "two-hosts": lambda: [[Lttng(), UserSpace()], [Lttng(), UserSpace()]],
}


class Recording:
    """The traces of one of SETUPS. Change `tracer.trace` before write() to lose some of them."""

    setups, machine_class = SETUPS, Machine

    def __init__(self, setup, seed=0, per_packet=25, ballast=0, **options):
        self.tracers, hosts = [], self.setups[setup]()
        options |= {"rtos": True, "cpus": 1} if setup == "zephyr" else {}
        for n, tracers in enumerate(hosts):
            machine = self.machine_class(f"{seed}.{n}", start=1000 + 5 * n, **options)
            for tracer in tracers:
                tracer.machine = machine
                tracer.name = f"host{n}/" * (len(hosts) > 1) + tracer.directory
                tracer.record(machine, f"host{n}", per_packet, ballast)
            self.tracers += tracers
        if len(self.tracers) == 1:
            self.tracers[0].name = "."
        self.tables = list(dict.fromkeys(t for tracer in self.tracers for t in tracer.tables))
        self.end = max(tracer.machine.now for tracer in self.tracers) + 1
        self.origin = min(tracer.machine.steps[0].time for tracer in self.tracers)

    def write(self, directory):
        self.path = directory
        for tracer in self.tracers:
            tracer.trace.write(directory / tracer.name)
        return self

    def __fspath__(self):
        return str(self.path)

    def events(self):
        """(time, class name, thread) of all, in order."""
        steps = (item for tracer in self.tracers for item in tracer.steps.items())
        return sorted((event.time, event.cls.name, step.thread) for event, step in steps)

    def spans(self, table):
        """(span, row), in the order of the file."""
        tracers = [tracer for tracer in self.tracers if table in tracer.tables]
        found = [(t, span) for t in tracers for span in t.machine.spans if span.table == table]
        found.sort(key=lambda pair: pair[1].end.time)
        return [(span, self.row(tracer, span)) for tracer, span in found]

    def rows(self, table):
        return [row for _, row in self.spans(table)]

    def row(self, tracer, span):
        begin, end = tracer.first_events[span.begin], tracer.first_events[span.end]
        name, own = own_columns(tracer, span, begin, end)
        times = begin.time, begin.time - self.origin, end.time - begin.time
        stream = f"{tracer.name}/{end.stream.name}".removeprefix("./")
        who = span.thread.tid, span.thread.pid, span.comm
        return dict(zip(COMMON, (*times, stream, name, *who, False))) | own

    def halves(self, table):
        return sum(t.machine.halves[table] for t in self.tracers if table in t.tables)

    def thread_rows(self, since=0, until=None):
        """The first columns of profile/threads.csv, in no order."""
        figures, until = defaultdict(Counter), until or self.end
        for tracer in self.tracers:
            is_user_space = isinstance(tracer, UserSpace)
            trace = tracer.name.replace("ust", "kernel")
            for event, step in tracer.steps.items():
                if since <= event.time < until and step.thread.tid:
                    is_switch = step.what in ("switch", "out") and event.time == step.time
                    figures[trace, step.thread].update(events=1, switches=is_switch)
            if not is_user_space:
                for thread, ns in tracer.machine.cpu_time(since, until).items():
                    figures[trace, thread].update(cpu_ns=ns)
        return [
            {"trace": trace, "tid": thread.tid, "pid": thread.pid, "comm": thread.comm}
            | {"process": thread.pid and thread.main.comm}
            | {name: int(sums[name]) for name in ("events", "cpu_ns", "switches")}
            for (trace, thread), sums in figures.items()
        ]


def error_name(result):
    return "EAGAIN" if result == -errno.EAGAIN else errno.errorcode.get(-result)


def own_columns(tracer, span, begin, end):
    """The `name` of a row, and the columns after the common ones."""
    values, is_rtos = span.begin.values, tracer.machine.rtos
    cpu = {"cpu": None if is_rtos else span.end.cpu}
    match span.table:
        case "running" | "wakeups":
            return span.comm, cpu | span.own
        case "syscalls":
            own = {"ret": span.end.values["ret"], "entry": begin.payload, "exit": end.payload}
            return tracer.syscall_name(values["name"]), own | {"error": error_name(own["ret"])}
        case "interrupts":
            name, number = ("isr", None) if is_rtos else (values["name"], values["number"])
            return name, cpu | {"kind": span.begin.what, "number": number}
        case "calls":
            where = {"address": values["address"], "binary": None, "source": None}
            return hex(values["address"]), span.own | where
    own = {f"ctx_{name}": value for name, value in begin.common.items()}
    own |= {"payload_" * (name in COMMON) + name: value for name, value in begin.payload.items()}
    own |= {f"end_{name}": value for name, value in end.payload.items()}
    return "block_rq" if span.table == REQUESTS else "app:callback", own
