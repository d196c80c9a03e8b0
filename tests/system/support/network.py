"""A simulated network of hosts whose clocks are wrong by known amounts, as LTTng records it."""

import random
import uuid
from dataclasses import dataclass, field

from .fields import U8, U32, U64, Int, Struct, Variant
from .trace import Clock, Trace

G = 10**9
EPOCH = 1_700_000_000 * G  # a double holds such times to 256 ns
BOOT = 3 * 86_400 * G  # the clocks' values at EPOCH
LAYOUTS = {
    "inet_sock": ("inet_sock_local_out", "inet_sock_local_in"),
    "header": ("net_dev_queue", "net_if_receive_skb"),
    "header-netif": ("net_dev_queue", "netif_receive_skb"),
}

TCP = Struct(port=U32, seq=U32, ack_seq=U32, flags=Int(16))
TRANSPORTS = {"other": 0, "tcp": 1, "udp": 2}
NETWORKS = {"other": 0, "ipv4": 1, "ipv6": 2}


def ip_header(address):
    options = {"other": Struct(), "tcp": TCP, "udp": Struct(port=U32)}
    return Struct(
        saddr=address,
        transport_header_type=Int(8, labels=TRANSPORTS),
        transport_header=Variant("transport_header_type", TRANSPORTS, options),
    )


def payload_class(layout):
    if layout == "inet_sock":
        return Struct({"n": U32} | TCP.members)
    options = {"other": Struct(), "ipv4": ip_header(U8), "ipv6": ip_header(U64)}
    return Struct(
        n=U32,
        network_header_type=Int(8, labels=NETWORKS),
        network_header=Variant("network_header_type", NETWORKS, options),
    )


def payload(layout, n, tcp):
    """Without `tcp`, a UDP packet."""
    if layout == "inet_sock":
        return {"n": n} | tcp
    network, transport = "ipv6" if n % 3 else "ipv4", "tcp" if tcp else "udp"
    header = {
        "saddr": 1,
        "transport_header_type": TRANSPORTS[transport],
        "transport_header": (transport, tcp or {"port": 53}),
    }
    return {"n": n, "network_header_type": NETWORKS[network], "network_header": (network, header)}


@dataclass
class Host:
    """Its clock is `offset` ns ahead at true time 0, gains `ppb`, and may jump by some ns."""

    name: str
    offset: int = 0
    ppb: int = 0
    jump: tuple = (0, 0)  # when, and by how much
    records: list = field(default_factory=list)

    def reads(self, true):
        jumped = self.jump[1] if true >= self.jump[0] else 0
        return EPOCH + true + self.offset + true * self.ppb // G + jumped

    def trace(self, domain):
        return Trace(
            uuid=uuid.uuid5(uuid.NAMESPACE_DNS, f"{self.name}.{domain}"),
            env={"hostname": self.name, "domain": domain, "tracer_name": "lttng-modules"},
            clock=Clock(cycles=EPOCH - BOOT),
        )

    def cycles(self, true):
        return self.reads(true) - EPOCH + BOOT

    def kernel(self, layout):
        trace = self.trace("kernel")
        classes = [trace.event_class(name, payload_class(layout)) for name in LAYOUTS[layout]]
        start = trace.event_class("start", Struct())
        cpus = [[start(self.cycles(0))], []]
        for true, is_received, n, tcp in sorted(self.records, key=lambda record: record[:3]):
            cpus[n % 2].append(classes[is_received](self.cycles(true), payload(layout, n, tcp)))
            if layout != "inet_sock":
                cpus[n % 2].append(classes[n % 2](self.cycles(true), payload(layout, n, None)))
        for cpu, events in enumerate(cpus):
            trace.stream(f"cpu{cpu}").fill(events, 50)
        return trace

    def user_space(self, times, domain="ust"):
        trace = self.trace(domain)
        trace.env["domain"] = "ust"
        mark = trace.event_class("mark", Struct(true=U64))
        trace.stream("app").fill([mark(self.cycles(true), true=true) for true in times], 5)
        return trace


class Network:
    """Each host has NAME/kernel, and NAME/ust with a `mark` at each of MARKS, in true time."""

    MARKS = range(G, 10 * G, G)

    def __init__(self, *hosts, seed=1):
        self.hosts = {host.name: host for host in hosts}
        self.random = random.Random(seed)
        self.segments = []  # sender, receiver, and the true times

    def send(self, sender, receiver, true, latency, tcp=None):
        """Returns its TCP header. To send that again is a retransmission."""
        n, bits = len(self.segments), self.random.getrandbits
        tcp = tcp or {"port": 80, "seq": bits(32), "ack_seq": bits(32), "flags": 16}
        self.hosts[sender].records.append((true, False, n, tcp))
        self.hosts[receiver].records.append((true + latency, True, n, tcp))
        self.segments.append((sender, receiver, true, true + latency))
        return tcp

    def talk(self, a, b, count=40, latency=(50_000, 50_000)):
        """Segments both ways for ten seconds. `latency` is the least, forth and back."""
        for i in range(count):
            true = 1000 + 10 * G * i // count + self.random.randrange(1000)
            delay = latency[i % 2] + self.random.randrange(20_000)
            self.send(*((b, a) if i % 2 else (a, b)), true, delay)
        return self

    def counts(self, name):
        """Its matches, and how many of them are reversed by the hosts' own clocks."""
        own = [segment for segment in self.segments if name in segment[:2]]
        reads = {name: host.reads for name, host in self.hosts.items()}
        return len(own), sum(reads[b](end) < reads[a](begin) for a, b, begin, end in own)

    def write(self, directory, layout="header"):
        for name, host in self.hosts.items():
            host.kernel(layout).write(directory / name / "kernel")
            host.user_space(self.MARKS).write(directory / name / "ust")
        return directory
