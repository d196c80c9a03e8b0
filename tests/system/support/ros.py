"""Synthetic traces of ROS 2, with the events that each distribution emits, in its order.

Each process takes its handles from the same addresses, as if there were no ASLR.
"""

import itertools
import random
import uuid
from dataclasses import dataclass

from .fields import S32, S64, U32, String, Struct
from .trace import Trace

# `humble` is as it is shipped, and `humble-dds` has an instrumented DDS.
DISTRIBUTIONS = "humble", "humble-dds", "humble-caret", "iron", "jazzy"
STAMPED = "humble-dds", "humble-caret", "jazzy"
CONTEXT = Struct(vpid=S32, vtid=S32, pid_ns=U32, procname=String())
MS = 10**6


@dataclass
class Entity:
    """A publisher, a subscription, a timer or a service."""

    handle: int
    rmw: int
    callback: int
    intra_callback: int
    buffer: int
    depth: int = 10
    written: int = 0


@dataclass
class Message:
    stamp: int = 0
    address: int = 0
    index: int = 0


class Host:
    """One session. Its clock is `offset` ahead. Times that are given to it are true ones."""

    def __init__(self, distribution="jazzy", name="robot", offset=0):
        self.distribution, self.name, self.offset = distribution, name, offset
        self.records, self.addresses = [], itertools.count(0x9000, 16)

    def write(self, directory, lost=None, keep=lambda time, name: True, apart=lambda name: False):
        """`lost` is the times from and until which the tracer discards events.

        The classes that are `apart` have a channel of their own, which loses nothing.
        """
        env = {"hostname": self.name, "domain": "ust", "tracer_name": "lttng-ust"}
        trace = Trace(
            uuid=uuid.uuid5(uuid.NAMESPACE_URL, str(directory)), env=env, event_context=CONTEXT
        )
        classes, runs, others = {}, ([], [], []), []
        stream = trace.stream("ros2_0")
        if any(apart(name) for _, name, *_ in self.records):
            channel = trace.stream_class(event_context=CONTEXT)
        for time, name, context, fields in sorted(self.records, key=lambda record: record[0]):
            if name not in classes:
                types = {k: String() if isinstance(v, str) else S64 for k, v in fields.items()}
                classes[name] = (channel if apart(name) else trace).event_class(name, Struct(types))
            event = classes[name](time + self.offset, fields)
            event.common = context
            if apart(name):
                others.append(event)
            elif keep(time, name):
                runs[sum(time >= edge for edge in lost or ())].append(event)
        if others:
            channel.stream("init_0").packet(others, timestamp_end=runs[2][-1].time)
        stream.fill(runs[0], 50)
        if lost:
            stream.packet(runs[2][:1], events_discarded=len(runs[1]))
            stream.fill(runs[2][1:], 50)
        return trace.write(directory)


class Node:
    """A process with one node, or with `beside` a further node of that one's process."""

    def __init__(self, host, name, pid, time=0, *, space="/", pid_ns=1, beside=None):
        self.host, self.is_caret = host, host.distribution == "humble-caret"
        self.context = {"vpid": pid, "vtid": pid, "pid_ns": pid_ns, "procname": name}
        self.handles = beside.handles if beside else itertools.count(0x100, 0x100)
        self.handle = next(self.handles)
        self.define(time, "rcl_node_init", node_handle=self.handle, node_name=name, namespace=space)

    def emit(self, time, name, tid=None, /, **fields):
        context = self.context | ({"vtid": tid} if tid else {})
        self.host.records.append((time, name if ":" in name else f"ros2:{name}", context, fields))

    def define(self, time, name, /, **fields):
        self.emit(time, f"ros2_caret:{name}" if self.is_caret else name, **fields)

    def entity(self, reuse=None, depth=10):
        base = reuse.handle if reuse else next(self.handles)
        return Entity(*range(base, base + 80, 16), depth)

    def endpoint(self, time, kind, topic, own):
        handles = {f"{kind}_handle": own.handle, f"rmw_{kind}_handle": own.rmw}
        fields = {"node_handle": self.handle, "topic_name": topic, "queue_depth": own.depth}
        self.define(time, f"rcl_{kind}_init", **handles, **fields)
        return own

    def publisher(self, time, topic, **options):
        return self.endpoint(time, "publisher", topic, self.entity(**options))

    def subscription(self, time, topic, symbol="on_message", **options):
        own = self.endpoint(time, "subscription", topic, self.entity(**options))
        for at, callback in (time + 1, own.intra_callback), (time + 3, own.callback):
            link = {"subscription": callback + 1}
            self.define(at, "rclcpp_subscription_callback_added", **link, callback=callback)
            self.define(at, "rclcpp_callback_register", callback=callback, symbol=symbol)
            self.define(at + 1, "rclcpp_subscription_init", subscription_handle=own.handle, **link)
        return own

    def timer(self, time, period, symbol="on_timer", **options):
        own = self.entity(**options)
        link = {"timer_handle": own.handle}
        self.define(time, "rcl_timer_init", **link, period=period)
        self.define(time + 1, "rclcpp_timer_callback_added", **link, callback=own.callback)
        if symbol:
            self.define(time + 2, "rclcpp_callback_register", callback=own.callback, symbol=symbol)
        self.define(time + 3, "rclcpp_timer_link_node", **link, node_handle=self.handle)
        return own

    def service(self, time, name):
        own = self.entity()
        link = {"service_handle": own.handle}
        self.define(time, "rcl_service_init", **link, node_handle=self.handle, service_name=name)
        self.define(time + 1, "rclcpp_service_callback_added", **link, callback=own.callback)
        return own

    def call(self, time, own, duration=100, *, intra=False, tid=None):
        callback = own.intra_callback if intra else own.callback
        self.emit(time, "callback_start", tid, callback=callback, is_intra_process=int(intra))
        if duration:
            self.emit(time + duration, "callback_end", tid, callback=callback)

    def publish(self, time, own, stamp=None):
        """All messages between processes have one address."""
        stamp, distribution = stamp or time + self.host.offset + 1, self.host.distribution
        self.emit(time, "rcl_publish", publisher_handle=own.handle, message=8)
        jazzy = {"rmw_publisher_handle": own.rmw, "timestamp": stamp}
        self.emit(time + 1, "rmw_publish", message=8, **jazzy if distribution == "jazzy" else {})
        if distribution == "humble-dds":
            self.emit(time + 2, "dds:write", writer=1, timestamp=stamp)
        elif self.is_caret:
            self.emit(time + 2, "ros2_caret:dds_bind_addr_to_stamp", addr=8, source_stamp=stamp)
        return Message(stamp)

    def take(self, time, own, message, tid=None):
        """Without a message, it finds none."""
        stamp = message.stamp if message else 0
        self.emit(time - 1, "rclcpp_executor_execute", tid, handle=own.handle)
        if not self.is_caret:
            found = {"source_timestamp": stamp, "taken": int(bool(message))}
            self.emit(time, "rmw_take", tid, rmw_subscription_handle=own.rmw, message=8, **found)
        elif message:
            name = "dispatch_subscription_callback"
            self.emit(time, name, tid, message=8, callback=own.callback, source_stamp=stamp)

    def receive(self, time, own, message, duration=100, tid=None):
        """Its callback starts at `time`."""
        self.take(time - 2, own, message, tid)
        self.call(time, own, duration, tid=tid)

    def publish_intra(self, time, own, *subscriptions):
        """Returns what each subscription gets: the first the message, and the others copies."""
        copies = [Message(address=next(self.host.addresses)) for _ in subscriptions]
        first = copies[0].address
        self.emit(time, "rclcpp_intra_publish", publisher_handle=own.handle, message=first)
        for copy, to in zip(copies, subscriptions):
            copy.index, to.written = to.written % to.depth, to.written + 1
            if not self.is_caret:
                self.emit(
                    time + 1, "rclcpp_ring_buffer_enqueue", buffer=to.buffer, index=copy.index
                )
            elif copy.address != first:
                fields = {"original_message": first, "constructed_message": copy.address}
                self.emit(time + 1, "message_construct", **fields)
        return copies

    def receive_intra(self, time, own, message):
        if self.is_caret:
            name = "dispatch_intra_process_subscription_callback"
            self.emit(time - 2, name, message=message.address, callback=own.intra_callback)
        else:
            self.emit(
                time - 2, "rclcpp_ring_buffer_dequeue", buffer=own.buffer, index=message.index
            )
        self.call(time, own, intra=True)


def pipeline(distribution="jazzy", frames=200, ballast=0):
    """A camera, a detector that is slow for a while, and a planner.

    Returns the host, and for each frame the times at which it is published, the detector starts,
    that publishes, and the planner starts. `ballast` is the bytes of a further event in each frame.
    """
    host, chance, times = Host(distribution), random.Random(1), []
    names = "camera", "detector", "planner"
    camera, detector, planner = (Node(host, name, 100 + i) for i, name in enumerate(names))
    timer, images = camera.timer(10, 50 * MS), camera.publisher(20, "/image")
    on_image, objects = detector.subscription(10, "/image"), detector.publisher(20, "/objects")
    on_objects, free = planner.subscription(10, "/objects"), 0
    for frame in range(1, frames + 1):
        sent = frame * 50 * MS + chance.randrange(MS // 10, MS // 5)
        camera.call(frame * 50 * MS, timer, MS // 4)
        start = max(sent + chance.randrange(MS // 2, MS), free)
        work = chance.randrange(18 * MS, 22 * MS) * (3 if 120 <= frame < 130 else 1)
        detector.receive(start, on_image, camera.publish(sent, images), work + 1000)
        planned, free = start + work + chance.randrange(MS // 8, MS // 4), start + work + 2000
        planner.receive(planned, on_objects, detector.publish(start + work, objects), 2 * MS)
        if ballast:
            camera.emit(sent + 10, "app:ballast", text="x" * ballast)
        times.append((sent, start, start + work, planned))
    return host, times
