"""A simulated machine with file descriptors and disks, and synthetic traces of it.

Each thread is a generator that yields wherever another CPU may get in between. The machine keeps
its tables as Linux does, so it knows each call's file without following any event.
"""

import ipaddress
import random
from dataclasses import dataclass, field

from .fields import S32, S64, U32, U64, Array, Int, String, Struct
from .machine import Step, Thread
from .recording import NO_SEQUENCE, Tracer

O_CLOEXEC, CLONE_FILES, CLONE_THREAD = 0o2000000, 0x400, 0x10000
DISKS = {8 << 20: "sda", 259 << 20 | 1: "nvme0n1"}
PATHS = ["/etc/passwd", "/var/log/a,b", '/tmp/"q"; DROP', "relative/x", "/data/é"]


@dataclass(eq=False)
class File:
    name: str
    is_socket: bool = False


@dataclass(eq=False)
class Table:
    address: int
    files: dict = field(default_factory=dict)  # fd: (File, whether it closes on exec)
    busy: set = field(default_factory=set)  # no correct program touches these just now

    def install(self, file, flags, least=0):
        fd = next(n for n in range(least, 1 << 20) if n not in self.files and n not in self.busy)
        self.files[fd] = file, bool(flags & O_CLOEXEC)
        self.busy.add(fd)
        return fd


@dataclass(eq=False)
class Request:
    dev: int
    sector: int
    count: int
    operation: str
    thread: Thread
    inserted: Step = None
    issued: Step = None
    done: int = 0


class Storage:
    def __init__(self, seed, steps=2500):
        self.rng, self.now, self.steps = random.Random(seed), 1000, []
        self.transfers, self.requests = [], []  # the true rows
        self.queued, self.in_flight, self.sector, self.serial = [], [], 0, 0
        self.tables, self.programs, self.idle = {}, {}, Thread(0, 0, "swapper")
        for pid in 100, 200:
            table = self.table()
            for fd in 0, 1, 2, 5, 300:
                table.files[fd] = File(f"/old/{pid}/{fd}"), fd == 5
            for tid in pid, pid + 1:
                self.start(Thread(tid, pid, f"first{pid}"), table)
        self.cpus = [self.idle] * 3
        for self.cpu in range(3):
            self.step("tick")
            self.switch()
        for n in range(steps):
            self.cpu = self.rng.randrange(3)
            thread, chance = self.cpus[self.cpu], self.rng.random()
            if n in (40, steps // 2):
                self.dump()
            elif thread is self.idle or chance < 0.05:
                self.switch()
            elif chance < 0.25:
                self.rng.choice([self.submit, self.issue, self.complete, self.complete])()
            elif next(self.programs[thread], "dead") == "dead":
                del self.programs[thread]
                self.switch(state=16)
        for self.cpu in range(3):
            self.step("tick")

    def step(self, what, /, **values):
        self.now += 10 * self.rng.randint(1, 20)
        thread = self.cpus[self.cpu]
        self.steps.append(Step(what, self.now, self.cpu, thread, thread.comm, values))
        return self.steps[-1]

    def number(self):
        self.serial += 1
        return self.serial

    def table(self, model=None):
        return Table(0x1000 * self.number(), dict(model.files) if model else {})

    def start(self, thread, table):
        self.tables[thread], self.programs[thread] = table, self.program(thread)

    def switch(self, state=0):
        new = self.rng.choice([t for t in self.programs if t not in self.cpus] or [self.idle])
        if new is not self.cpus[self.cpu]:
            self.step("switch", to=new, state=state)
            self.cpus[self.cpu] = new

    def dump(self):
        for thread, table in self.tables.items():
            self.step("thread", of=thread, address=table.address)
        for thread, table in self.tables.items():
            for fd, (file, closes) in table.files.items() if thread.tid == thread.pid else ():
                name = "socket:[7]" if file.is_socket else file.name.replace("pipe", "pipe:[8]")
                values = {"fd": fd, "flags": O_CLOEXEC * closes, "filename": name}
                self.step("descriptor", pid=thread.pid, address=table.address, **values)
        for dev, name in DISKS.items():
            self.step("disk", dev=dev, diskname=name)

    # Threads

    def program(self, thread):
        calls = [self.transfer] * 8 + [self.open, self.close] * 3
        calls += [self.pipe, self.connect, self.duplicate, self.set_flag, self.clone, self.other]
        while thread.tid < 1000 or self.has_others(thread) or self.rng.random() > 0.03:
            table = self.tables[thread]
            usable = [fd for fd in table.files if fd not in table.busy]
            call = self.rng.choice(calls) if len(usable) > 2 else self.open
            yield from call(thread, table, self.rng.choice(usable or [None]))
            yield
        del self.tables[thread]

    def has_others(self, thread):
        return any(t.pid == thread.tid != t.tid for t in self.tables)

    def flags(self):
        return self.rng.choice([0, O_CLOEXEC])

    def call(self, name, table, effect, held=(), **arguments):
        """`effect` gives the exit's payload, and the descriptors that it has made."""
        table.busy |= set(held)
        self.step("enter", name=name, **arguments)
        yield
        result, made = effect()
        yield
        self.step("leave", name=name, **result)
        table.busy -= {*held, *made}

    def transfer(self, thread, table, fd):
        name, operation = self.rng.choice([("read",) * 2, ("writev", "write"), ("fsync", "sync")])
        file = table.files[fd][0]
        row = {"name": file.name, "tid": thread.tid, "operation": operation, "fd": fd}
        begin = self.step("enter", name=name, fd=fd)
        yield
        ret = self.rng.choice([-11, 0] if name == "fsync" else [-11, 1, 4096])
        end = self.step("leave", name=name, ret=ret)
        row |= {"time_ns": begin.time, "duration_ns": end.time - begin.time, "syscall": name}
        row |= {"bytes": None if ret <= 0 else ret, "error": "EAGAIN" if ret < 0 else None}
        self.transfers.append(row | {"is_socket": file.is_socket})

    def installs(self, table, file, flags, least=0, **more):
        def effect():
            fd = table.install(file, flags, least)
            return {"ret": fd} | more, [fd]

        return effect

    def open(self, thread, table, fd):
        path, flags = f"{self.rng.choice(PATHS)}{self.number()}", self.flags()
        effect, chance = self.installs(table, File(path), flags), self.rng.random()
        if chance < 0.05:
            # As when it comes in a message: no event tells.
            table.busy.remove(effect()[0]["ret"])
            return
        told = "" if chance < 0.1 else path
        yield from self.call("openat", table, effect, filename=told, flags=flags)

    def close(self, thread, table, fd):
        def effect():
            del table.files[fd]
            table.busy.remove(fd)
            return {"ret": 0}, []

        table.busy.add(fd)
        yield from self.call("close", table, effect, fd=fd)

    def pipe(self, thread, table, fd):
        def effect():
            pair = [table.install(File("pipe"), flags) for _ in range(2)]
            return {"ret": 0, "fildes": pair}, pair

        flags = self.flags()
        yield from self.call("pipe2", table, effect, flags=flags)

    def connect(self, thread, table, fd):
        port, flags = self.number(), self.flags()
        address = ipaddress.ip_address(self.rng.choice(["10.0.0.7", "2001:db8::16"]))
        peer = f"{address}:{port}" if address.version == 4 else f"[{address}]:{port}"
        told = {"v4addr": list(address.packed), "v6addr": []}
        if address.version == 6:
            told = {"v4addr": [], "v6addr": [int(n, 16) for n in address.exploded.split(":")]}
        if self.rng.random() < 0.5:
            effect = self.installs(table, File(peer, True), flags, sport=port, **told)
            yield from self.call("accept4", table, effect, fd=fd, flags=flags)
            return
        file = File("socket", True)
        yield from self.call("socket", table, self.installs(table, file, flags), type=flags | 1)
        fd = next(n for n, (other, _) in table.files.items() if other is file)
        self.step("enter", name="connect", fd=fd, dport=port, **told)
        yield
        file.name = peer
        self.step("leave", name="connect", ret=self.rng.choice([0, -115]))

    def duplicate(self, thread, table, fd):
        def replace():
            table.files[new] = file, bool(flags)
            return {"ret": new}, []

        file, flags, new = table.files[fd][0], self.flags(), self.rng.choice([0, 1, 40, 70000])
        if new == fd or new in table.busy:
            effect = self.installs(table, file, flags, 10)
            yield from self.call("fcntl", table, effect, fd=fd, cmd=1030 * bool(flags), arg=10)
        else:
            yield from self.call("dup3", table, replace, [new], oldfd=fd, newfd=new, flags=flags)

    def set_flag(self, thread, table, fd):
        def effect():
            table.files[fd] = table.files[fd][0], closes
            return {"ret": 0}, []

        closes = self.rng.random() < 0.5
        if self.rng.random() < 0.5:
            yield from self.call("fcntl", table, effect, [fd], fd=fd, cmd=2, arg=int(closes))
        else:
            yield from self.call("ioctl", table, effect, [fd], fd=fd, cmd=0x5450 + closes)

    def clone(self, thread, table, fd):
        if len(self.tables) > 9:
            return
        flags = self.rng.choice([17, 17, CLONE_FILES | CLONE_THREAD, CLONE_FILES])
        self.step("enter", name="clone", clone_flags=flags)
        yield
        own, tid = table if flags & CLONE_FILES else self.table(table), 1000 + self.number()
        yield
        child = Thread(tid, thread.pid if flags & CLONE_THREAD else tid, thread.comm)
        self.step("fork", child=child)
        self.start(child, own)
        self.step("leave", name="clone", ret=tid)

    def other(self, thread, table, fd):
        """What a child does to get rid of its parent's files."""
        if thread.tid != thread.pid or self.has_others(thread) or table.busy:
            return
        own = self.tables[thread] = self.table(table)
        if self.rng.random() < 0.6:
            self.step("enter", name="execve")
            own.files = {n: entry for n, entry in own.files.items() if not entry[1]}
            thread.comm = f"run{self.number()}"
            self.step("exec")
            self.step("leave", name="execve", ret=0)
        else:
            flags = self.rng.choice([2, 6])
            self.step("enter", name="close_range", fd=fd, max_fd=2**32 - 1, flags=flags)
            marked = {n: (file, closes or n >= fd) for n, (file, closes) in own.files.items()}
            own.files = {n: entry for n, entry in marked.items() if n < fd or flags & 4}
            self.step("leave", name="close_range", ret=0)
        yield

    # Disks

    def say_request(self, what, request, sector=None, count=None, error=0):
        sector, count = (request.sector, request.count) if count is None else (sector, count)
        own = {"dev": request.dev, "sector": sector, "nr_sector": count}
        return self.step(what, operation=request.operation, error=error, **own)

    def submit(self):
        dev, thread = self.rng.choice(list(DISKS)), self.cpus[self.cpu]
        operation = self.rng.choice(["read", "write", "write", "discard", "flush"])
        self.sector += 1000
        request = Request(dev, self.sector, 16, operation, thread)
        alike = [
            r for r in self.queued + self.in_flight if (r.dev, r.operation) == (dev, operation)
        ]
        neighbour = next((r for r in alike if r in self.queued), None)
        if operation == "flush":
            if not alike:
                request.sector, request.count = 0, 0
                request.inserted = self.say_request("ask_flush", request)
                self.queued.append(request)
        elif neighbour and self.rng.random() < 0.7:
            is_before = self.rng.random() < 0.5
            request.sector = neighbour.sector + (-16 if is_before else neighbour.count)
            self.say_request("insert", request)
            neighbour.sector = min(neighbour.sector, request.sector)
            neighbour.count += 16
        elif self.rng.random() < 0.2:
            request.issued = self.say_request("issue", request)
            self.in_flight.append(request)
        else:
            request.inserted = self.say_request("insert", request)
            self.queued.append(request)

    def issue(self):
        if self.queued:
            request = self.queued.pop(self.rng.randrange(len(self.queued)))
            request.issued = self.say_request("issue", request)
            self.in_flight.append(request)

    def complete(self):
        if not self.in_flight:
            return
        request, chance = self.rng.choice(self.in_flight), self.rng.random()
        sector, left = request.sector + request.done, request.count - request.done
        if chance < 0.1 and left > 8:
            self.say_request("complete", request, sector, 8)
            request.done += 8
            return
        self.in_flight.remove(request)
        if chance < 0.25 and not request.done:
            self.say_request("requeue", request)
            request.inserted = request.inserted or request.issued
            self.queued.append(request)
            return
        error, begin = self.rng.choice([0, 0, 0, -5]), request.issued.time
        end = self.say_request("complete", request, sector, left, error)
        row = {"time_ns": begin, "duration_ns": end.time - begin, "dev": request.dev}
        row |= {"tid": request.thread.tid, "operation": request.operation}
        row |= {"sector": request.sector or None, "bytes": 512 * request.count}
        row |= {"queued_ns": request.inserted and begin - request.inserted.time}
        self.requests.append(row | {"error": "EIO" if error else None})


FIELD_CLASSES = {"ret": S64, "sector": U64, "file_table_address": U64, "max_fd": U32}
FIELD_CLASSES |= {"args": Array(U64, 6), "fildes": Array(S32, 2)}
FIELD_CLASSES |= {"v4addr": Array(Int(8), "v4length"), "v6addr": Array(Int(16), "v6length")}


def payload_class(payload):
    kinds = {name: String() if isinstance(value, str) else S32 for name, value in payload.items()}
    return Struct({name: FIELD_CLASSES.get(name, kind) for name, kind in kinds.items()})


class Lttng213(Tracer):
    env = {"domain": "kernel", "tracer_name": "lttng-modules"}
    env |= {"tracer_major": 2, "tracer_minor": 13}
    rwbs = {"read": 4, "write": 33, "discard": 2, "flush": 1280, "ask_flush": 1057}

    def event(self, step, delay, name, payload):
        if "v4addr" in payload:
            payload = {f"v{n}length": len(payload[f"v{n}addr"]) for n in (4, 6)} | payload
        if name not in self.classes:
            self.classes[name] = self.trace.event_class(name, payload_class(payload))
        return self.classes[name](step.time + delay, payload)

    def syscall(self, what, name, payload):
        return f"syscall_{'entry' if what == 'enter' else 'exit'}_{name}", payload

    def dumped(self, payload, address, pid=None):
        return payload | {"file_table_address": address}

    def request(self, what, operation, error, **payload):
        if operation == "flush" and what != "ask_flush":
            payload["sector"] = 2**64 - 1 if what == "complete" else 0
        payload["rwbs"] = self.rwbs[what if what == "ask_flush" else operation]
        what = "insert" if what == "ask_flush" else what
        return f"block_rq_{what}", payload | ({"error": error} if what == "complete" else {})

    def say(self, step, /, **values):
        thread = step.thread
        match step.what:
            case "switch":
                old = {"prev_comm": step.comm, "prev_tid": thread.tid}
                new = {"prev_state": values["state"], "next_tid": values["to"].tid}
                yield "sched_switch", old | new
            case "enter" | "leave":
                yield self.syscall(step.what, values.pop("name"), values)
            case "fork":
                both = ("parent", thread), ("child", values["child"])
                ids = {f"{who}_{id}": getattr(t, id) for who, t in both for id in ("tid", "pid")}
                yield "sched_process_fork", ids
            case "exec":
                yield "sched_process_exec", {"filename": f"/bin/{step.comm}", "tid": thread.tid}
            case "thread":
                ids = {"tid": values["of"].tid, "pid": values["of"].pid}
                yield "lttng_statedump_process_state", self.dumped(ids, values["address"])
            case "descriptor":
                owner = values.pop("address"), values.pop("pid")
                yield "lttng_statedump_file_descriptor", self.dumped(values, *owner)
            case "disk":
                yield "lttng_statedump_block_device", values
            case "tick":
                yield "timer_tick", {"cpu": step.cpu}
            case _:
                yield self.request(step.what, **values)


class Lttng210(Lttng213):
    """It dumps descriptors by pid, and is older than close_range()."""

    env = Lttng213.env | {"tracer_minor": 10}

    def syscall(self, what, name, payload):
        if name == "close_range" and what == "enter":
            name, payload = "unknown", {"id": 436, "args": [*payload.values(), 0, 0, 0]}
        elif name == "close_range":
            name, payload = "unknown", {"id": 436} | payload
        return super().syscall(what, name, payload)

    def dumped(self, payload, address, pid=None):
        return payload | ({"pid": pid} if pid else {})


class Lttng21(Lttng210):
    """Its exits name no call, its forks have no pids, and its dump has no flags."""

    env, packet_fields = Lttng213.env | {"tracer_minor": 1}, NO_SEQUENCE
    rwbs = {"read": 4, "write": 17, "discard": 3, "flush": 145, "ask_flush": 145}

    def syscall(self, what, name, payload):
        if what == "leave":
            return "exit_syscall", {"ret": payload["ret"]}
        name, payload = super().syscall(what, name, payload)
        kept = {k: v for k, v in payload.items() if k not in ("dport", "v4addr", "v6addr")}
        return name.replace("syscall_entry", "sys"), kept

    def say(self, step, /, **values):
        untold = {"fork": ("parent_pid", "child_pid"), "descriptor": ("flags",)}.get(step.what, ())
        for name, payload in super().say(step, **values):
            yield name, {key: value for key, value in payload.items() if key not in untold}


class Perf(Lttng213):
    """It has no state dump, and only the addresses of paths, peers and pairs."""

    env, packet_fields = {"domain": "kernel", "tracer_name": "perf"}, NO_SEQUENCE
    rwbs = {"read": "RA", "write": "WFS", "discard": "D", "flush": "FF", "ask_flush": "FWS"}

    def syscall(self, what, name, payload):
        kept = {key: value for key, value in payload.items() if isinstance(value, int)}
        kept = {key: value for key, value in kept.items() if "port" not in key}
        return f"syscalls:sys_{'enter' if what == 'enter' else 'exit'}_{name}", kept

    def say(self, step, /, **values):
        own = {"perf_tid": step.thread.tid, "perf_pid": step.thread.pid}
        for name, payload in super().say(step, **values):
            system = name.split("_")[0] + ":" if name.startswith(("sched", "block")) else ""
            kept = {k.replace("tid", "pid"): v for k, v in payload.items() if "pid" not in k}
            if "statedump" not in name:
                yield system + name, own | kept


def record(tracer_class, seed, per_packet=40, ballast=0, **options):
    """The machine, and its trace, which is not written yet."""
    machine, tracer = Storage(seed, **options), tracer_class()
    tracer.record(machine, "box", per_packet, ballast)
    return machine, tracer.trace
