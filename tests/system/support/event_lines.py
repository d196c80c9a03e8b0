"""Small synthetic traces, written as text with an event on each line.

A line is `TIME CPU CLASS FIELD=VALUE...`, where a field that begins with a dot is a context and
`0b` is CPU 0's second channel. `TIME CPU lost` ends a packet that discarded an event just before.
"""

import uuid

from .fields import S64, U32, String, Struct
from .trace import Trace

KERNEL = {"domain": "kernel", "tracer_name": "lttng-modules"}
PERF = {"domain": "kernel", "tracer_name": "perf"}
UST = {"domain": "ust", "tracer_name": "lttng-ust"}


def value_of(text):
    try:
        return int(text, 0)
    except ValueError:
        return text


def struct_of(values):
    return Struct({k: String() if isinstance(v, str) else S64 for k, v in values.items()})


def parse(line):
    time, stream, name, *words = line.split()
    pairs = {key: value_of(text) for key, text in (word.split("=", 1) for word in words)}
    context = {key[1:]: value for key, value in pairs.items() if key[0] == "."}
    payload = {key: value for key, value in pairs.items() if key[0] != "."}
    return int(time), stream, name, context, payload


def switch(time, cpu, previous, state, following):
    """The line of one of LTTng's switches. Thread N is called tN."""
    old, new = f"prev_comm=t{previous} prev_tid={previous}", f"next_comm=t{following}"
    return f"{time} {cpu} sched_switch {old} prev_state={state} {new} next_tid={following}"


def write(directory, env, script, has_cpu_id=True):
    """All streams begin at time 0 and end together. A packet holds one event."""
    lines = [parse(line) for line in script.splitlines() if line.strip()]
    options = {"packet_context": Struct(cpu_id=U32) if has_cpu_id else None}
    options["event_context"] = struct_of(lines[0][3]) if lines[0][3] else None
    identity = uuid.uuid5(uuid.NAMESPACE_DNS, str(sorted(env.items())))
    trace = Trace(env={"hostname": "h"} | env, uuid=identity, **options)
    channels, classes = {"": trace.stream_classes[0]}, {}
    for stream_name in sorted({line[1] for line in lines}):
        channel = stream_name.lstrip("0123456789")
        if channel not in channels:
            channels[channel] = trace.stream_class(**options)
        cpu, begin, lost = int(stream_name.removesuffix(channel)), 0, 0
        stream = channels[channel].stream(f"chan{channel}_{cpu}")
        for time, _, name, context, payload in (line for line in lines if line[1] == stream_name):
            events = []
            if name == "lost":
                lost += 1
            else:
                if (channel, name) not in classes:
                    classes[channel, name] = channels[channel].event_class(name, struct_of(payload))
                events = [classes[channel, name](time, payload)]
                events[0].common = context
            times = {"timestamp_begin": begin, "timestamp_end": time}
            stream.packet(events, cpu_id=cpu, events_discarded=lost, **times)
            begin = time
        stream.packets[-1].values["timestamp_end"] = max(line[0] for line in lines)
    return trace.write(directory)


def pick(ctffs, trace, table, columns):
    """Some columns of each row of a table, such as spans/calls."""
    found = ctffs.records(trace, f"{table}.jsonl")
    return [tuple(row[name] for name in columns.split()) for row in found]
