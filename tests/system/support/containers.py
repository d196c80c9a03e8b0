"""A simulated machine with containers, in which second threads call exec, and its recordings."""

import itertools
from collections import Counter, defaultdict

from .machine import PROGRAMS, Machine, Thread
from .recording import Lttng, Recording, UserSpace

HOST_NAMESPACE, ZOMBIE = 0xEFFFFFFC, 32


class Container:
    def __init__(self, namespace):
        self.namespace, self.ids = namespace, itertools.count(1)

    def admit(self, thread):
        is_host = self.namespace == HOST_NAMESPACE
        thread.container, thread.vtid = self, thread.tid if is_host else next(self.ids)
        thread.successor = None  # what it is after an exec that changes its tid
        return thread


class ContainerMachine(Machine):
    """Two containers run one program, so their threads have the same ids and names there. The
    host's own first threads have those ids too."""

    def first_threads(self):
        threads = []
        for namespace, pid in (HOST_NAMESPACE, 1), (0xF0000101, 100), (0xF0000202, 200):
            container = Container(namespace)
            for first, name in (pid, "server"), (pid + 2, "cron"):
                main = container.admit(Thread(first, first, name))
                threads += [main, container.admit(Thread(first + 1, first, "worker", main))]
        return threads[4:] + threads[:4]

    def step(self, cpu, what, thread=None, /, **values):
        if what == "fork":
            cpu.thread.container.admit(values["child"])
        return super().step(cpu, what, thread, **values)

    def fork_or_exit(self, cpu):
        thread, main = cpu.thread, cpu.thread.main
        is_last_but_main = [t for t in self.living if t.main is main and t is not main] == [thread]
        is_busy = any(other.thread is main for other in self.cpus) or main.must_exec
        is_busy |= bool(thread.callbacks)
        is_busy |= any(request.thread is thread for request in self.requests.values())
        if self.is_dumped and is_last_but_main and not is_busy and self.rng.random() < 0.6:
            self.exec_from_second_thread(cpu)
        elif self.is_dumped and len(self.living) < 16 and self.rng.random() < 0.3:
            self.fork(cpu)
        else:
            super().fork_or_exit(cpu)

    def exec_from_second_thread(self, cpu):
        """The main thread dies and the caller takes its tid, some time before exec says so."""
        old, main = cpu.thread, cpu.thread.main
        self.enter_syscall(cpu, "execve")
        self.switch(cpu, state=2, to=main)
        self.step(cpu, "exiting")
        self.living.remove(main)
        self.switch(cpu, state=ZOMBIE, to=old)
        self.leave_open(main)
        new = Thread(main.tid, main.pid, old.comm, syscall=old.syscall, is_in_kernel=True)
        new.container, new.vtid, new.successor = old.container, main.vtid, None
        self.halves["calls"] += len(old.frames)
        old.successor = cpu.thread = self.living[self.living.index(old)] = new
        if self.rng.random() < 0.5:
            self.switch(cpu, state=2, to=self.idle)
            self.switch(cpu, to=new)
        new.comm = self.rng.choice(PROGRAMS)
        self.step(cpu, "exec", old=old)
        self.step(cpu, "free", of=old)


def levels(thread):
    """Its ids in each namespace, from the innermost."""
    inner = {"vtid": thread.vtid, "vpid": thread.main.vtid, "ns_level": 1}
    outer = {"vtid": thread.tid, "vpid": thread.pid, "ns_level": 0}
    both = [(inner, thread.container.namespace), (outer, HOST_NAMESPACE)]
    return both[thread.container.namespace == HOST_NAMESPACE :]


class Kernel(Lttng):
    """It tells of namespaces as LTTng does from 2.12 ("new"), before that ("old"), or not."""

    def __init__(self, namespaces, has_context=False, has_switches=True):
        super().__init__(has_context)
        self.namespaces, self.has_switches = namespaces, has_switches
        self.tables = self.tables if has_switches else ["syscalls"]

    def say(self, step, old=None, **values):
        if step.what == "exiting":
            yield "sched_process_exit", {"tid": step.thread.tid}
        for name, payload in super().say(step, **values):
            if step.what == "state" and self.namespaces == "old":
                yield from ((name, payload | ids) for ids, _ in levels(values["of"]))
            elif step.what == "state" and self.namespaces == "new":
                yield name, payload
                for ids, inum in levels(values["of"]):
                    own = {"tid": payload["tid"], "ns_inum": inum}
                    yield "lttng_statedump_process_pid_ns", own | ids
            elif step.what == "fork" and self.namespaces:
                child = values["child"]
                vtids = [ids["vtid"] for ids, _ in reversed(levels(child))]
                payload |= {"vtids_length": len(vtids), "vtids": vtids}
                inum = {"child_ns_inum": child.container.namespace}
                yield name, payload | (inum if self.namespaces == "new" else {})
            elif step.what == "exec":
                yield name, payload | {"old_tid": (old or step.thread).tid}
            elif step.what != "switch" or self.has_switches:
                yield name, payload


class Program(UserSpace):
    def __init__(self, contexts):
        super().__init__(bool(contexts))
        self.contexts = contexts.split()

    def context(self, step):
        thread = step.thread
        ids = {"vpid": thread.main.vtid, "vtid": thread.vtid, "procname": step.comm}
        ids["pid_ns"] = thread.container.namespace
        return {name: ids[name] for name in self.contexts}


IDS = "vpid vtid procname"

# The traces tell the host's ids of every thread.
SETUPS = {
    "pid_ns": lambda: [[Kernel("new"), Program(f"{IDS} pid_ns")]],
    "no-pid_ns": lambda: [[Kernel("new"), Program(IDS)]],
    "old-dump": lambda: [[Kernel("old"), Program(IDS)]],
    "old-dump-pid_ns": lambda: [[Kernel("old", True), Program(f"{IDS} pid_ns")]],
    "only-switches": lambda: [[Kernel(None), Program(IDS)]],
    "only-vtid": lambda: [[Kernel("new"), Program("vtid")]],
    "no-contexts": lambda: [[Kernel("new"), Program("")]],
}

OTHER_SETUPS = {
    "no-switches": lambda: [[Kernel("new", True, False), Program(f"{IDS} pid_ns")]],
    "no-kernel": lambda: [[Program(f"{IDS} pid_ns")]],
    "unknown-threads": lambda: [[Kernel("new", has_switches=False), Program("")]],
    "only-processes": lambda: [[Program("vpid pid_ns")]],
}


class ContainerRecording(Recording):
    setups, machine_class = SETUPS | OTHER_SETUPS, ContainerMachine

    def lives(self):
        """The events and the CPU time of each thread, under the identity that it had last."""
        figures = defaultdict(Counter)
        for *_, thread in self.events():
            figures[thread.successor or thread if thread.tid else None]["events"] += 1
        for thread, ns in self.tracers[0].machine.cpu_time().items():
            figures[thread.successor or thread]["cpu_ns"] += ns
        figures.pop(None, None)
        return figures
