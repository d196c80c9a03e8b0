"""A simulated scheduler, which knows the true states of threads and causes of wakes.

Unlike machine.Machine, it runs only threads that can run, and wakes only those that sleep.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .machine import TICK, Cpu, Step, Thread
from .recording import Lttng, OldLttng, Perf, Recording, UserSpace, Zephyr

SOFT_REASONS = {1: "timer", 2: "network", 3: "network", 4: "disk", 6: "interrupt", 8: "timer"}
HARD_FLAG, SOFT_FLAG = 0x08, 0x10


@dataclass(eq=False)
class State:
    thread: Thread
    name: str
    begin: int
    reason: str = None
    cpu: int = None
    waker: Thread = None
    syscall: str = None
    calls: list = field(default_factory=list)
    end: int = None


class Scheduler:
    """`wakes` are the halves of a wake that are recorded; its time is that of the first."""

    def __init__(self, seed, steps=900, cpus=3, start=1000, rtos=False, wakes=("waking", "wakeup")):
        self.rng, self.now, self.rtos, self.wakes = random.Random(seed), start, rtos, wakes
        self.steps, self.states, self.uses = [], [], defaultdict(list)
        self.idle = Thread(0x100, None, "idle") if rtos else Thread(0, 0, "swapper")
        self.living = [Thread(10 + n, None if rtos else 10 + n, f"task{n}") for n in range(8)]
        self.current, self.calls, self.syscalls = {}, defaultdict(list), {}
        self.parents, self.starts, self.ends, self.races = {}, {}, {}, []
        self.cpus = [Cpu(n, self.living[n] if n != 1 else self.idle) for n in range(cpus)]
        self.asleep, self.ready = self.living[cpus:], [self.living[1]] * (cpus > 1)
        self.ready += [self.idle] * rtos
        for cpu in self.cpus:
            self.step(cpu, "tick")
            self.note_use(cpu, self.steps[0].time)
        for thread in self.living * (not rtos):
            self.step(self.cpus[0], "state", of=thread, comm=thread.comm)
        for _ in range(steps):
            self.act(self.rng.choice(self.cpus))
        for cpu in self.cpus:
            self.step(cpu, "tick")

    def step(self, cpu, what, thread=None, /, **values):
        self.now += TICK * self.rng.randint(1, 20)
        thread = thread or cpu.thread
        self.steps.append(Step(what, self.now, cpu.number, thread, thread.comm, values))
        self.steps[-1].handlers = [kind for kind, *_ in cpu.interrupts]

    def note_use(self, cpu, time=None, use=None):
        use = use or (
            "interrupt" if cpu.interrupts else "idle" if cpu.thread is self.idle else "busy"
        )
        self.uses[cpu.number].append((time or self.now, use, cpu.thread))

    def enter(self, thread, name=None, reason=None, cpu=None):
        """Ends its state, and unless it dies begins the next."""
        if last := self.current.pop(thread, None):
            last.end = self.now
            last.cpu = cpu if last.name == "runnable" else last.cpu
        if name and thread.tid:
            state = self.current[thread] = State(thread, name, self.now, reason, cpu)
            if name != "running":
                state.syscall, state.calls = self.syscalls.get(thread), self.calls[thread][:]
            self.states.append(state)

    def act(self, cpu):
        if cpu.interrupts:
            actions = [self.leave_handler] * 3 + [self.wake] * 2 + [self.enter_handler]
            actions += [self.do_io] * (not self.rtos)
        elif cpu.thread is self.idle:
            actions = [self.preempt, self.preempt, self.enter_handler]
        elif self.rtos:
            actions = [self.preempt, self.sleep, self.sleep, self.wake, self.enter_handler]
        elif cpu.thread in self.syscalls:
            actions = [self.syscall, self.sleep] * 3 + [self.wake] * 2
            actions += [self.preempt, self.enter_handler, self.race, self.fork]
        else:
            actions = [self.syscall, self.call] * 3 + [self.preempt, self.enter_handler, self.exit]
        self.rng.choice(actions)(cpu)

    def switch(self, cpu, state, name=None, reason=None):
        old = cpu.thread
        choices = [thread for thread in self.ready if thread is not self.idle] or [self.idle]
        new = self.rng.choice(choices)
        if self.rtos:
            self.step(cpu, "out")
            self.enter(old, name, reason)
            self.note_use(cpu, use="unknown")
            self.step(cpu, "in", new)
        else:
            self.step(cpu, "switch", to=new, comm=new.comm, state=state)
            self.enter(old, name, reason)
        self.enter(new, "running", cpu=cpu.number)
        self.ready = [thread for thread in self.ready if thread is not new]
        cpu.thread = new
        self.note_use(cpu)
        return old

    def preempt(self, cpu):
        if any(thread is not self.idle for thread in self.ready):
            old = self.switch(cpu, self.rng.choice([0, 256, 4096]), "runnable", "preempted")
            self.ready += [old] * bool(old.tid)

    def sleep(self, cpu):
        self.asleep.append(self.switch(cpu, self.rng.choice([1, 2, 1026]), "blocked"))

    def cause(self, cpu):
        return (cpu.interrupts[-1][2], None) if cpu.interrupts else ("thread", cpu.thread)

    def end_block(self, thread, cause):
        if thread in self.current:
            self.current[thread].reason, self.current[thread].waker = cause
        self.enter(thread, "runnable", "woken")

    def say_wake(self, cpu, half, thread, target):
        self.step(cpu, half, of=thread, comm=thread.comm, target=target.number)

    def wake(self, cpu):
        """The second half of a wake may run on the CPU that it is for."""
        if not self.asleep:
            return
        thread, target = self.rng.choice(self.asleep), self.rng.choice(self.cpus)
        self.say_wake(cpu, self.wakes[0], thread, target)
        self.end_block(thread, self.cause(cpu))
        for half in self.wakes[1:]:
            self.say_wake(self.rng.choice([cpu, target]), half, thread, target)
        self.asleep.remove(thread)
        self.ready.append(thread)

    def race(self, cpu):
        """Another CPU begins to wake a thread that is just going to sleep."""
        wakers = [other for other in self.cpus if other is not cpu and other.thread.tid]
        thread = cpu.thread
        if "waking" not in self.wakes or not wakers or thread not in self.current:
            return
        waker = self.rng.choice(wakers)
        self.say_wake(waker, "waking", thread, cpu)
        if "wakeup" in self.wakes:
            self.switch(cpu, 1, "blocked")
            self.say_wake(cpu, "wakeup", thread, cpu)
            self.end_block(thread, self.cause(waker))
        else:
            self.switch(cpu, 1, "runnable", "woken")
            self.races.append(self.current[thread])
        self.ready.append(thread)

    def enter_handler(self, cpu):
        """A handler is [kind, number, the reason of its wakes]."""
        kinds = [kind for kind, *_ in cpu.interrupts]
        if self.rtos and len(kinds) < 2 or kinds == ["soft"]:
            handler = ["hard", 19, "interrupt"]
        elif kinds[-1:] == ["hard"] and not self.rtos:
            handler = ["hrtimer", 0, "timer"]
        elif not kinds:
            soft = ["soft", *self.rng.choice(list(SOFT_REASONS.items()))]
            handler = self.rng.choice([soft, ["hard", 19, "interrupt"]])
        else:
            return
        self.step(cpu, handler[0], number=handler[1], name="nvme")
        cpu.interrupts.append(handler)
        self.note_use(cpu)

    def leave_handler(self, cpu):
        kind, number, _ = cpu.interrupts.pop()
        self.step(cpu, f"{kind}_exit", number=number)
        self.note_use(cpu)

    def do_io(self, cpu):
        cpu.interrupts[-1][2] = reason = self.rng.choice(["disk", "network"])
        self.step(cpu, reason)

    def syscall(self, cpu):
        if name := self.syscalls.pop(cpu.thread, None):
            self.step(cpu, "leave", name=name, ret=0)
        else:
            name = self.syscalls[cpu.thread] = self.rng.choice(["read", "poll", "futex"])
            self.step(cpu, "enter", name=name, fd=3)

    def call(self, cpu):
        calls = self.calls[cpu.thread]
        if len(calls) < self.rng.randint(1, 3):
            calls.append(0x1000 * len(calls) + 0x10 * self.rng.randint(1, 2))
            self.step(cpu, "call", address=calls[-1])
        else:
            self.step(cpu, "return", address=calls.pop())

    def fork(self, cpu):
        if len(self.living) < 11:
            tid = 100 + len(self.starts)
            child = Thread(tid, tid, cpu.thread.comm)
            self.step(cpu, "fork", child=child)
            self.parents[child], self.starts[child] = cpu.thread, self.now
            self.say_wake(cpu, "wake_new", child, cpu)
            self.enter(child, "runnable", "woken")
            self.living.append(child)
            self.ready.append(child)

    def exit(self, cpu):
        if cpu.thread in self.starts:
            thread = self.switch(cpu, 16)
            self.living.remove(thread)
            self.ends[thread] = self.now

    def cpu_uses(self, since, until):
        """Nanoseconds by (CPU, use, thread)."""
        totals = Counter()
        for number, uses in self.uses.items():
            for (begin, use, thread), end in zip(uses, [u[0] for u in uses[1:]] + [self.now]):
                totals[number, use, thread] += max(0, min(end, until) - max(begin, since))
        return +totals


class Causes(Lttng):
    """It comes after a tracer among the bases, to give it the events that tell a wake's cause."""

    def say(self, step, **values):
        if step.what in ("waking", "wakeup"):
            ids = {"comm": values["comm"], "tid": values["of"].tid, "target_cpu": values["target"]}
            yield f"sched_{step.what}", ids
        elif step.what.startswith("hrtimer"):
            side = "exit" if step.what.endswith("exit") else "entry"
            yield f"{self.timer}hrtimer_expire_{side}", {"hrtimer": 1}
        elif step.what in ("disk", "network"):
            yield self.io[step.what], {"dev": 1}
        else:
            yield from super().say(step, **values)


class NewLttng(Causes):
    timer, io = "timer_", {"disk": "block_rq_complete", "network": "net_if_receive_skb"}


class EarlyLttng(OldLttng, Causes):
    timer, io = "", {"disk": "block_rq_complete", "network": "netif_receive_skb"}


class FlaggedPerf(Perf, Causes):
    timer, io = "timer:", {"disk": "block:block_rq_complete", "network": "net:netif_receive_skb"}

    def say(self, step, **values):
        flags = SOFT_FLAG * ("soft" in step.handlers) + HARD_FLAG * ("hard" in step.handlers)
        for name, payload in super().say(step, **values):
            yield name, payload | {"common_flags": 1 + flags}


class SchedPerf(FlaggedPerf):
    """As `perf sched record` does, it leaves out all handlers."""

    def say(self, step, **values):
        events = super().say(step, **values)
        return (event for event in events if event[0].startswith(("sched", "sys", "timer_tick")))


class ReadyZephyr(Zephyr):
    def say(self, step, **values):
        if step.what == "waking":
            yield "thread_sched_ready", {"thread_id": values["of"].tid, "name": values["comm"]}
        else:
            yield from super().say(step, **values)


class Schedule(Recording):
    machine_class = Scheduler
    setups = {
        "lttng": lambda: [[NewLttng(), UserSpace(True)]],
        "waking": lambda: [[NewLttng(), UserSpace()]],
        "old-lttng": lambda: [[EarlyLttng()]],
        "perf": lambda: [[FlaggedPerf()]],
        "perf-sched": lambda: [[SchedPerf()]],
        "zephyr": lambda: [[ReadyZephyr()]],
        "two-hosts": lambda: [[NewLttng()], [NewLttng()]],
    }
    wakes = {"waking": ["waking"], "zephyr": ["waking"], "old-lttng": ["wakeup"]}

    def __init__(self, setup, seed=0, **options):
        super().__init__(setup, seed, wakes=self.wakes.get(setup, ["waking", "wakeup"]), **options)
        self.setup, self.machine = setup, self.tracers[0].machine

    def state_row(self, state, end=None):
        """Some columns of spans/states, or with an `end` of spans/open/states."""
        reason = state.reason
        if self.setup == "perf-sched" and reason in ("timer", "disk", "network"):
            reason = "interrupt"
        return {
            "time_ns": state.begin,
            "duration_ns": (end or state.end) - state.begin,
            "name": state.name,
            "tid": state.thread.tid,
            "doubtful": False,
            "cpu": None if self.machine.rtos else state.cpu,
            "reason": reason,
            "waker_tid": state.waker and state.waker.tid,
            "syscall": state.syscall,
        }

    def state_rows(self):
        return [self.state_row(state) for state in self.machine.states if state.end]

    def waits(self, since, until):
        """(state, nanoseconds in the window) of the threads that are not running."""
        for state in self.machine.states:
            ns = min(state.end or self.machine.now, until) - max(state.begin, since)
            if ns > 0 and state.name != "running" and not self.is_untold(state):
                yield state, ns

    def is_untold(self, state):
        """Whether it began with a switch that only later events would have explained."""
        is_silent = self.machine.rtos and state.reason != "woken"
        return not state.end and (is_silent or state in self.machine.races)
