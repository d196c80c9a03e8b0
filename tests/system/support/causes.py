"""Simulated hosts on which every wake has a cause, and each thread knows its true critical path.

Nothing here reads events. A woken thread copies its waker's path for the time that it slept.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace

from .machine import Cpu, Step, Thread
from .recording import Lttng

# The steps around a wake, by its reason.
HANDLERS = {
    "timer": ("soft", {"number": 1}),
    "disk": ("hard", {"number": 27, "name": "nvme"}),
    "network": ("soft", {"number": 3}),
    "interrupt": ("hard", {"number": 19, "name": "keyboard"}),
}


@dataclass(frozen=True)
class Piece:
    begin: int
    end: int
    task: "Task"
    name: str
    waiters: tuple = ()


def clip(pieces, begin, end):
    return [
        replace(piece, begin=max(piece.begin, begin), end=min(piece.end, end))
        for piece in pieces
        if max(piece.begin, begin) < min(piece.end, end)
    ]


@dataclass(eq=False)
class Task(Thread):
    host: "Host" = field(default=None, repr=False)
    state: str = "blocked"
    since: int = 0
    born: int = None  # its first wake
    pieces: list = field(default_factory=list, repr=False)  # from time 0, also before that

    def become(self, state, now):
        self.pieces.append(Piece(self.since, now, self, self.state))
        self.state, self.since = state, now

    def so_far(self, now):
        return [*self.pieces, Piece(self.since, now, self, self.state)]

    def wait_for(self, pieces, until):
        pieces = clip(pieces, self.since, until)
        self.pieces += [replace(piece, waiters=(self, *piece.waiters)) for piece in pieces]
        self.since = max(self.since, until)

    def path(self, begin=0, end=2**63):
        return clip(self.pieces, max(begin, self.born), end)


class Kernel(Lttng):
    def say(self, step, **values):
        if step.what in ("out", "in"):
            yield f"inet_sock_local_{step.what}", values | {"ack_seq": 1, "flags": 16}
        else:
            yield from super().say(step, **values)


class Host:
    def __init__(self, world, name):
        self.world, self.rng, self.name, self.steps, self.inbox = world, world.rng, name, [], []
        self.idle, self.free_tids, self.tasks = Thread(0, 0, "swapper"), [], []
        self.cpus = [Cpu(n, self.idle) for n in range(3)]
        for n in range(6):
            self.tasks.append(Task(100 + n, 100 + n, f"{name}{n}", host=self))
        self.each_cpu()
        for task in self.tasks:
            self.step(self.cpus[0], "state", of=task, comm=task.comm)

    def step(self, cpu, what, **values):
        self.now = self.world.now = self.world.now + 10 * self.rng.randint(1, 20)
        self.steps.append(Step(what, self.now, cpu.number, cpu.thread, cpu.thread.comm, values))

    def each_cpu(self):
        for cpu in self.cpus:
            self.step(cpu, "tick")

    def any_task(self, state):
        """Some are seldom picked, so that their waits cross several chapters."""
        tasks = [task for task in self.tasks if task.state == state]
        tasks = [task for task in tasks if task.tid % 3 or self.rng.random() < 0.05]
        return self.rng.choice(tasks) if tasks else None

    def act(self):
        cpu = self.rng.choice(self.cpus)
        actions = [self.switch] * 5 + [self.interrupt] + [self.receive] * 8 * bool(self.inbox)
        if cpu.thread is not self.idle:
            actions += [self.wake] * 3 + [self.fork] + [self.send] * 3 * self.world.has_network
        self.rng.choice(actions)(cpu)

    def switch(self, cpu):
        old, new = cpu.thread, self.any_task("runnable") or self.idle
        fate = self.rng.choice(["runnable", "blocked", "blocked"] + ["dead"] * (old.tid >= 300))
        if old is new:
            return
        state = {"runnable": 0, "blocked": 1, "dead": 16}[fate] if old.tid else 0
        self.step(cpu, "switch", to=new, comm=new.comm, state=state)
        cpu.thread = new
        for task, becomes in (old, fate), (new, "running"):
            if task.tid:
                task.become(becomes, self.now)
        if fate == "dead":
            self.free_tids.append(old.tid)

    def wake(self, cpu, reason=None, sent=None):
        if not (task := self.any_task("blocked")):
            return
        self.step(cpu, "wake", of=task, comm=task.comm, target=0)
        if sent:
            task.wait_for(sent, sent[-1].end)
        elif not reason:
            task.wait_for(cpu.thread.so_far(self.now), self.now)
        task.state, task.born = reason, task.born or self.now
        task.become("runnable", self.now)

    def fork(self, cpu):
        if sum(task.state != "dead" for task in self.tasks) > 8:
            return
        tid = self.free_tids.pop() if self.free_tids else 300 + len(self.tasks)
        child = Task(tid, tid, cpu.thread.comm, host=self, state="runnable")
        self.step(cpu, "fork", child=child)
        self.step(cpu, "wake_new", of=child, comm=child.comm, target=0)
        child.pieces, child.since, child.born = cpu.thread.so_far(self.now), self.now, self.now
        self.tasks.append(child)

    def interrupt(self, cpu):
        reason = self.rng.choice(list(HANDLERS))
        what, values = HANDLERS[reason]
        self.step(cpu, what, **values)
        if reason == "disk":
            self.step(cpu, "complete", dev=8, sector=0)
        self.wake(cpu, reason)
        self.step(cpu, f"{what}_exit", **values)

    def send(self, cpu, is_in_handler=False):
        """To any host, its own too. What a handler sends is no thread's doing."""
        seq = self.world.now
        self.step(cpu, "out", seq=seq)
        sent = None if is_in_handler else cpu.thread.so_far(self.now)
        self.rng.choice(self.world.hosts).inbox.append((seq, sent))

    def receive(self, cpu):
        seq, sent = self.inbox.pop(0)
        self.step(cpu, "soft", number=3)
        self.step(cpu, "in", seq=seq)
        if self.rng.random() < 0.3:
            self.interrupt(cpu)
        if self.rng.random() < 0.3:
            self.send(cpu, is_in_handler=True)
        self.wake(cpu, "network", sent)
        self.step(cpu, "soft_exit", number=3)

    def stop(self):
        self.each_cpu()
        for task in self.tasks:
            task.state = "unknown" if task.state == "blocked" else task.state
            if task.state != "dead":
                task.become("dead", self.now)


class World:
    """Its synthetic traces are NAME/. Change `host.kernel.trace` before write() to lose some."""

    def __init__(self, seed, names="a", steps=700, per_packet=25, ballast=0):
        self.rng, self.now, self.has_network = random.Random(seed), 1000, len(names) > 1
        self.hosts = [Host(self, name) for name in names]
        for _ in range(steps):
            self.rng.choice(self.hosts).act()
        for host in self.hosts:
            host.stop()
            host.kernel = Kernel()
            host.kernel.record(host, host.name, per_packet, ballast)

    def write(self, directory):
        self.path = directory
        for host in self.hosts:
            host.kernel.trace.write(directory / host.name)
        return self

    def __fspath__(self):
        return str(self.path)

    def lives(self):
        """By host and tid, the tasks that had it in turn."""
        found = defaultdict(list)
        for host in self.hosts:
            for task in host.tasks:
                if task.born:
                    found[host.name, task.tid].append(task)
        return found
