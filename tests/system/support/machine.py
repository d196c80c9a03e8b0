"""A simulated machine, which knows its threads, spans and CPU time because it makes them happen.

Nothing here pairs events. recording.py writes what happened as each tracer would.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

PROGRAMS = "nginx", "postgres", "vlc", 'a,b "c"', "make"
SYSCALLS = {"read": 0, "write": 1, "poll": 7, "futex": 202, "clone": 56, "exit": 60}
HANDLERS = {19: "eth0", 27: "ahci"}
SOFTIRQS = {1: "TIMER", 3: "NET_RX", 9: "RCU"}
REASONS = {"TIMER": "timer", "NET_RX": "network"}
CALLBACKS, BLOCK_IO = "app:callback_start..app:callback_end", "block_rq_issue..block_rq_complete"
REQUESTS = f"by/dev,sector/{BLOCK_IO}"
TICK = 10  # between two steps at least, which leaves room for a second event and a second machine


@dataclass(eq=False)
class Thread:
    tid: int
    pid: int
    comm: str
    main: "Thread" = None  # of its process
    must_exec: bool = False
    wake: "Step" = None
    syscall: "Step" = None
    is_in_kernel: bool = False  # also with no entry to show for it
    frames: list = field(default_factory=list)
    callbacks: list = field(default_factory=list)

    def __post_init__(self):
        self.main = self.main or self


@dataclass(eq=False)
class Step:
    """One thing that happens, on a CPU and in a thread."""

    what: str
    time: int
    cpu: int
    thread: Thread
    comm: str
    values: dict
    nested_ns: int = 0
    reason: str = None  # of a wake, or of those that an interrupt makes


@dataclass
class Span:
    table: str
    begin: Step
    end: Step
    thread: Thread
    comm: str  # as it ends
    own: dict
    nested_ns: int = 0  # in the spans within it


class Cpu:
    def __init__(self, number, thread):
        self.number, self.thread, self.switch, self.interrupts = number, thread, None, []


class Machine:
    """Linux, or with `rtos` a kernel with only threads and interrupts, one of them for idling."""

    def __init__(self, seed, steps=1200, cpus=3, start=1000, rtos=False, pace=20):
        self.rng, self.now, self.rtos, self.pace = random.Random(seed), start, rtos, pace
        self.steps, self.spans, self.halves = [], [], Counter()
        self.turns = []  # (thread, from, until), where None is the start or the end of time
        self.requests, self.free_tids, self.next_tid, self.is_dumped = {}, [], 300, False
        self.first_device = start  # so that two machines share none
        self.idle = Thread(0x20000100, None, "idle") if rtos else Thread(0, 0, "swapper")
        self.living = self.first_threads()
        self.cpus = [Cpu(n, self.living[n] if n != 1 else self.idle) for n in range(cpus)]
        self.each_cpu("tick")
        for n in range(steps):
            if n == steps // 4 and not rtos:
                self.dump_state()
            self.act(self.rng.choice(self.cpus))
        self.each_cpu("tick")
        self.stop()

    def first_threads(self):
        if self.rtos:
            names = "main", "sensor", "logging", "sysworkq"
            return [Thread(0x20000200 + 0x80 * n, None, name) for n, name in enumerate(names)]
        nginx, postgres = Thread(100, 100, "nginx"), Thread(200, 200, "postgres", is_in_kernel=True)
        workers = [Thread(101 + n, 100, f"worker{n}", nginx) for n in range(3)]
        return [nginx, postgres, *workers, Thread(201, 200, "worker0", postgres)]

    def step(self, cpu, what, thread=None, /, **values):
        self.now += TICK * self.rng.randint(1, self.pace)
        thread = thread or cpu.thread
        self.steps.append(Step(what, self.now, cpu.number, thread, thread.comm, values))
        return self.steps[-1]

    def span(self, table, begin, end, thread, **own):
        if begin:
            self.spans.append(Span(table, begin, end, thread, thread.comm, own, begin.nested_ns))
        else:
            self.halves[table] += 1

    def each_cpu(self, what):
        for cpu in self.cpus:
            self.step(cpu, what)

    def dump_state(self):
        for thread in self.living:
            self.step(self.cpus[0], "state", of=thread, comm=thread.comm)
        self.is_dumped = True

    def act(self, cpu):
        thread = cpu.thread
        if self.rtos:
            actions = [self.interrupt] + [self.switch] * (not cpu.interrupts)
        elif cpu.interrupts:
            actions = [self.interrupt] * 3 + [self.wake, self.complete_request]
        elif thread is self.idle:
            actions = [self.switch] * 3 + [self.interrupt]
        elif thread.is_in_kernel:
            actions = [self.leave_syscall] * 4 + [self.switch, self.wake, self.issue_request]
        elif thread.must_exec:
            actions = [self.exec, self.switch]
        else:
            actions = [self.call] * 4 + [self.enter_syscall, self.callback] * 2
            actions += [self.switch, self.interrupt, self.fork_or_exit]
        self.rng.choice(actions)(cpu)

    def end_turn(self, cpu, time):
        self.turns.append((cpu.thread, cpu.switch and cpu.switch.time, time))

    def switch(self, cpu, state=None, to=None):
        old, running = cpu.thread, [other.thread for other in self.cpus]
        waiting = [thread for thread in self.living if thread not in running]
        woken = [thread for thread in waiting if thread.wake]
        choices = waiting + 4 * woken + [self.idle] * (old is not self.idle)
        choices = [to] if to else choices
        if not choices:
            return
        new, state = self.rng.choice(choices), state or self.rng.randrange(3)
        if self.rtos:
            leaving, coming = self.step(cpu, "out"), self.step(cpu, "in", new)
        else:
            leaving = coming = self.step(cpu, "switch", to=new, comm=new.comm, state=state)
        self.end_turn(cpu, leaving.time)
        if old.tid:
            self.span("running", cpu.switch, leaving, old, state=None if self.rtos else state)
        if new.wake:
            reason = new.wake.reason
            waker = new.wake.thread.tid if reason == "thread" else None
            self.span("wakeups", new.wake, coming, new, waker_tid=waker, reason=reason)
        old.wake = new.wake = None
        cpu.thread, cpu.switch = new, coming

    def wake(self, cpu, thread=None):
        """Perhaps of a thread that is awake already, or even running."""
        what, thread = "wake_new" if thread else "wake", thread or self.rng.choice(self.living)
        target = self.rng.randrange(len(self.cpus))
        step = self.step(cpu, what, of=thread, comm=thread.comm, target=target)
        step.reason = cpu.interrupts[-1].reason if cpu.interrupts else "thread"
        thread.wake = thread.wake or step

    def interrupt(self, cpu):
        inner = cpu.interrupts[-1] if cpu.interrupts else None
        if inner and (len(cpu.interrupts) > 2 or self.rng.random() < 0.8):
            end = self.step(cpu, f"{inner.what}_exit", **inner.values)
            self.span("interrupts", cpu.interrupts.pop(), end, cpu.thread)
            if cpu.interrupts:
                cpu.interrupts[-1].nested_ns += end.time - inner.time
            return
        is_soft = not inner and not self.rtos and self.rng.random() < 0.5
        number, name = self.rng.choice(list((SOFTIRQS if is_soft else HANDLERS).items()))
        cpu.interrupts.append(
            self.step(cpu, "soft" if is_soft else "hard", number=number, name=name)
        )
        cpu.interrupts[-1].reason = REASONS.get(name, "interrupt")

    def enter_syscall(self, cpu, name=None):
        name, thread = name or self.rng.choice(list(SYSCALLS)[:4]), cpu.thread
        thread.syscall = self.step(cpu, "enter", name=name, fd=self.rng.randrange(9))
        thread.is_in_kernel = True

    def leave_syscall(self, cpu):
        thread = cpu.thread
        name = thread.syscall.values["name"] if thread.syscall else "clone"
        end = self.step(cpu, "leave", name=name, ret=self.rng.randrange(-11, 4096))
        self.span("syscalls", thread.syscall, end, thread)
        thread.syscall, thread.is_in_kernel = None, False

    def issue_request(self, cpu):
        key = self.first_device + self.rng.randrange(2), 8 * self.rng.randrange(4)
        if key not in self.requests:
            self.requests[key] = self.step(cpu, "issue", dev=key[0], sector=key[1])

    def complete_request(self, cpu):
        if self.requests:
            begin = self.requests.pop(self.rng.choice(list(self.requests)))
            self.span(REQUESTS, begin, self.step(cpu, "complete", **begin.values), begin.thread)
            cpu.interrupts[-1].reason = "disk"

    def call(self, cpu):
        """Enters a function or returns, now and then past an inner frame, as longjmp() does."""
        frames = cpu.thread.frames
        if not frames or (len(frames) < 5 and self.rng.random() < 0.5):
            address = 0x401000 + 0x100 * len(frames) + 0x10 * self.rng.randrange(3)
            frames.append(self.step(cpu, "call", address=address))
            return
        if len(frames) > 1 and self.rng.random() < 0.1:
            skipped = frames.pop()
            frames[-1].nested_ns += skipped.nested_ns
            self.halves["calls"] += 1
        begin = frames.pop()
        end = self.step(cpu, "return", **begin.values)
        own = {"depth": len(frames), "self_ns": end.time - begin.time - begin.nested_ns}
        self.span("calls", begin, end, cpu.thread, **own)
        if frames:
            frames[-1].nested_ns += end.time - begin.time

    def callback(self, cpu):
        started = cpu.thread.callbacks
        if not started or (len(started) < 2 and self.rng.random() < 0.2):
            started.append(self.step(cpu, "callback", callback=0x5500 + self.rng.randrange(3)))
        else:
            begin = started.pop()
            end = self.step(cpu, "callback_end", **begin.values)
            self.span(CALLBACKS, begin, end, cpu.thread)
            if started:
                started[-1].nested_ns += end.time - begin.time

    def fork_or_exit(self, cpu):
        thread = cpu.thread
        has_others = any(other.main is thread for other in self.living if other is not thread)
        if not self.is_dumped or self.rng.random() < 0.4:
            return
        if thread.tid >= 300 and not has_others:
            self.exit(cpu)
        elif len(self.living) < 12:
            self.fork(cpu)

    def fork(self, cpu):
        parent, self.next_tid = cpu.thread, self.next_tid + 1
        tid = self.free_tids.pop() if self.free_tids else self.next_tid
        if self.rng.random() < 0.5:
            child = Thread(tid, tid, parent.comm, must_exec=True, is_in_kernel=True)
        else:
            child = Thread(tid, parent.pid, parent.comm, parent.main, is_in_kernel=True)
        self.enter_syscall(cpu, "clone")
        self.step(cpu, "fork", child=child)
        self.living.append(child)
        self.wake(cpu, child)

    def exec(self, cpu):
        cpu.thread.comm, cpu.thread.must_exec = self.rng.choice(PROGRAMS), False
        self.step(cpu, "exec")

    def exit(self, cpu):
        thread = cpu.thread
        self.enter_syscall(cpu, "exit")
        self.living.remove(thread)
        self.switch(cpu, state=16)
        self.step(cpu, "free", of=thread)
        self.leave_open(thread)
        self.free_tids.append(thread.tid)

    def leave_open(self, thread):
        self.halves.update(
            {
                "wakeups": bool(thread.wake),
                "syscalls": bool(thread.syscall),
                "calls": len(thread.frames),
                CALLBACKS: len(thread.callbacks),
            }
        )

    def stop(self):
        for thread in self.living:
            self.leave_open(thread)
        for cpu in self.cpus:
            self.end_turn(cpu, None)
            self.halves.update(running=bool(cpu.thread.tid), interrupts=len(cpu.interrupts))

    def cpu_time(self, since=None, until=None):
        """By thread, between the first step and the last."""
        first, last = max(self.steps[0].time, since or 0), min(self.now, until or self.now)
        totals = Counter()
        for thread, begin, end in self.turns:
            if thread.tid:
                totals[thread] += max(0, min(end or last, last) - max(begin or first, first))
        return +totals
