"""Synthetic traces of LTTng and Zephyr, written event by event."""

import uuid

from .fields import S64, U32, U64, String, Struct
from .trace import Trace

ENVIRONMENTS = {
    "ust": {"domain": "ust", "tracer_name": "lttng-ust", "hostname": "box"},
    "kernel": {"domain": "kernel", "tracer_name": "lttng-modules", "hostname": "box"},
    "zephyr": {},
}


def struct_of(values):
    return Struct({k: String() if isinstance(v, str) else S64 for k, v in values.items()})


class Script:
    """`script(time, "class", tid, field=1)` adds an event. Thread 101 is of process 100."""

    def __init__(self, tracer="ust", contexts="vpid vtid"):
        self.contexts = contexts.split()
        self.trace = Trace(
            uuid=uuid.uuid5(uuid.NAMESPACE_DNS, tracer),
            env=ENVIRONMENTS[tracer],
            packet_context=Struct(cpu_id=U32),
            event_context=Struct(dict.fromkeys(self.contexts, U64)) if contexts else None,
        )
        self.stream, self.classes, self.events = self.trace.stream("chan_0"), {}, []
        self.lost = self.ended = 0

    def declare(self, name, /, **payload):
        if name not in self.classes:
            self.classes[name] = self.trace.event_class(name, struct_of(payload))
        return self.classes[name]

    def __call__(self, time, name, thread=0, /, **payload):
        event = self.declare(name, **payload)(time, payload)
        event.common = {c: thread // 100 * 100 if "pid" in c else thread for c in self.contexts}
        self.events.append(event)

    def flush(self, end=None):
        end = end or self.events[-1].time
        times = {"timestamp_begin": self.ended, "timestamp_end": end}
        self.stream.packet(self.events, cpu_id=0, events_discarded=self.lost, **times)
        self.events, self.ended = [], end

    def lose(self, time):
        """An event is discarded between the last one and `time`."""
        self.flush()
        self.lost += 1
        self.flush(time)

    def write(self, directory):
        if self.events:
            self.flush()
        return self.trace.write(directory)


def pick(ctffs, trace, path, columns, **more):
    found = ctffs.records(trace, f"{path}.jsonl", **more)
    return [tuple(row[name] for name in columns.split()) for row in found]
