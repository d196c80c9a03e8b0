"""Compressed, checksummed and encrypted packets."""

import bz2
import functools
import gzip
import hashlib
import lzma
import zlib

import pytest

from support import expect
from support.fields import U8, U16, U32, Array, Int, String, Struct
from support.samples import ticks
from support.trace import Trace

COMPRESSIONS = {
    "plain": (0, bytes),
    "bzip2": (1, bz2.compress),
    "gzip": (2, gzip.compress),
    "xz": (3, functools.partial(lzma.compress, preset=0)),
}
CHECKSUMS = {
    "none": (0, lambda data: bytes(20)),
    "md5": (1, lambda data: hashlib.md5(data).digest()),
    "sha1": (2, lambda data: hashlib.sha1(data).digest()),
    "crc32": (3, lambda data: zlib.crc32(data).to_bytes(4, "big")),
}
compressed = pytest.mark.parametrize("compression", ["bzip2", "gzip", "xz"])
checksummed = pytest.mark.parametrize("scheme", ["md5", "sha1", "crc32"])


def context(checksum=U32):
    return Struct(
        checksum=checksum, compression_scheme=U8, encryption_scheme=U8, checksum_scheme=U8
    )


def store(compression="plain", scheme="none", width=None, damage=bytes, **overrides):
    """The checksum field is `width` bytes, or else a 32-bit integer. It covers the damage."""

    def pack(body):
        stored = damage(COMPRESSIONS[compression][1](body))
        digest = CHECKSUMS[scheme][1](stored)
        values = {
            "checksum": list(digest[:width]) if width else int.from_bytes(digest[:4], "big"),
            "compression_scheme": COMPRESSIONS[compression][0],
            "encryption_scheme": 0,
            "checksum_scheme": CHECKSUMS[scheme][0],
        }
        return stored, values | overrides

    return pack


def stored_ticks(*stores, checksum=U32, **options):
    """Packets take the given stores in turn."""
    trace = ticks(packet_context=context(checksum), **options)
    for n, packet in enumerate(trace.packets()):
        packet.store = stores[n % len(stores)]
    return trace


def check_left_out(ctffs, trace, packet, cause):
    ctffs.check_all(trace, [event for event in trace.events() if event.packet is not packet])
    report = ctffs.problems(trace)
    assert cause in report.lower().replace(str(trace.path).lower(), "")
    assert packet.file in report and str(packet.offset) in report


@pytest.mark.parametrize("size", [None, 512], ids=["tight", "padded"])
def test_every_compression_in_one_stream(ctffs, tmp_path, size):
    trace = stored_ticks(*(store(name, "crc32") for name in COMPRESSIONS), packets=5, size=size)
    trace.streams[0].packet([], store=store("gzip"))
    ctffs.check_all(trace.write(tmp_path))
    ctffs.run("check", trace)
    sizes = sorted(int(row["size"]) for row in ctffs.rows(trace, "info/packets.csv"))
    assert sizes == sorted(packet.size for packet in trace.packets())


@compressed
def test_alignment_goes_on_from_the_end_of_the_context(ctffs, tmp_path, compression):
    trace = Trace(packet_context=context())
    cls = trace.event_class("e", Struct(a=U8, b=Int(64, align=64), c=Int(16, align=16)))
    events = [cls(n, a=1, b=2**40 + n, c=3) for n in range(6)]
    packets = trace.stream("s").fill(events, 3, store=store(compression))
    ctffs.check_all(trace.write(tmp_path))
    assert packets[0].body % 64


@compressed
def test_seeking_in_compressed_packets(ctffs, tmp_path, compression):
    trace = Trace(packet_context=context())
    cls = trace.event_class("e", Struct(n=U32, filler=String(200)))
    events = [cls(n, n=n, filler="") for n in range(6000)]
    trace.stream("s").fill(events, 2000, store=store(compression))
    trace.write(tmp_path)
    text = expect.txt(events)
    for at in len(text) - 100, len(text) // 2, 12345:
        assert ctffs.cat(trace, "all/events.txt", "--offset", at, "--length", 99) == text[at:][:99]
    expect.check(ctffs.cat(trace, "time/3500ns..4500ns.txt"), "txt", events[3500:4500])


@pytest.mark.parametrize(
    ("scheme", "width", "big_endian"),
    [
        ("crc32", None, False),
        ("crc32", None, True),
        ("md5", 16, False),
        ("sha1", 20, False),
        ("sha1", 6, False),
        ("md5", None, True),
        ("sha1", None, True),
        ("sha1", None, False),
    ],
)
def test_checksums(ctffs, tmp_path, scheme, width, big_endian):
    checksum = Array(U8, width) if width else U32
    stores = store("plain", scheme, width), store("gzip", scheme, width)
    trace = stored_ticks(*stores, checksum=checksum, big_endian=big_endian).write(tmp_path)
    ctffs.check_all(trace)
    ctffs.run("check", trace)


@checksummed
def test_wrong_checksum_leaves_the_packet_out(ctffs, tmp_path, scheme):
    trace = stored_ticks(store("plain", scheme), big_endian=True).write(tmp_path)
    packet = trace.packets()[1]
    data = bytearray((tmp_path / packet.file).read_bytes())
    data[packet.offset + packet.size - 1] ^= 1
    (tmp_path / packet.file).write_bytes(data)
    check_left_out(ctffs, trace, packet, "checksum")


def test_first_event_is_that_of_the_first_good_packet(ctffs, tmp_path):
    trace = stored_ticks(store("plain", "crc32"))
    trace.packets()[0].store = store("plain", "crc32", checksum=1)
    check_left_out(ctffs, trace.write(tmp_path), trace.packets()[0], "checksum")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (store(encryption_scheme=1), "aes"),
        (store(encryption_scheme=9), "encrypt"),
        (store(compression_scheme=9), "compress"),
        (store(checksum_scheme=9), "checksum"),
        *((store(name, damage=lambda d: d[:20]), name) for name in ("bzip2", "gzip", "xz")),
        *((store(name, damage=lambda d: d[::-1]), name) for name in ("bzip2", "gzip", "xz")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_packet_is_named_and_left_out(ctffs, tmp_path, bad, cause):
    trace = stored_ticks(store("gzip"))
    trace.packets()[1].store = bad
    check_left_out(ctffs, trace.write(tmp_path), trace.packets()[1], cause)


@compressed
def test_packet_that_expands_past_the_limit(ctffs, tmp_path, compression):
    trace = stored_ticks(store())
    trace.packets()[1].store = lambda body: store(compression)(body and body + bytes(64 << 20))
    check_left_out(ctffs, trace.write(tmp_path), trace.packets()[1], "expand")


def write_stored_metadata(trace, pack):
    def adapt(text):
        stored, values = pack(text)
        schemes = [values[f"{name}_scheme"] for name in ("compression", "encryption", "checksum")]
        return stored, values["checksum"], schemes

    (trace.path / "metadata").write_bytes(b"".join(trace.metadata_packets(adapt)))


@compressed
def test_compressed_metadata(ctffs, tmp_path, compression):
    trace = ticks(metadata_packet=700).write(tmp_path)
    write_stored_metadata(trace, store(compression, "crc32"))
    ctffs.check_all(trace)
    assert ctffs.cat(trace, "info/metadata.txt") == trace.metadata_text()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(store("gzip", "crc32", checksum=1), b"checksum"), (store(encryption_scheme=1), b"AES")],
    ids=["first", "second"],
)
def test_unreadable_metadata_is_refused(ctffs, tmp_path, bad, cause):
    trace = ticks(metadata_packet=700).write(tmp_path)
    write_stored_metadata(trace, bad)
    assert cause in ctffs.run("check", trace, status=1).stderr


def essentials(records):
    return [(r["time_ns"], r["stream"], r["event"], r["payload"]) for r in records]


def test_ctf2_view_has_the_packets_expanded(ctffs, tmp_path):
    trace = stored_ticks(*(store(name, "crc32") for name in COMPRESSIONS), events=40)
    trace.packets()[4].store = store("gzip", "crc32", checksum=1)
    trace.write(tmp_path)
    copy = ctffs.copy_ctf2(trace)
    want = essentials(ctffs.records(trace))
    assert len(want) == 200 and essentials(ctffs.records(copy)) == want
    assert (copy / "cpu0").read_bytes().count(b"word word word word \0") > 5
    ctffs.run("check", copy)
    window = "time/@1900..@1950"
    cut = ctffs.copy_ctf2(trace, f"{window}/")
    assert essentials(ctffs.records(cut)) == [event for event in want if 1900 <= event[0] < 1950]


def test_ctf_view_has_the_packets_as_stored(ctffs, tmp_path):
    trace = stored_ticks(*(store(name, "crc32") for name in COMPRESSIONS)).write(tmp_path)
    for under in "", "time/start../":
        assert ctffs.cat(trace, f"{under}ctf/cpu0") == (trace.path / "cpu0").read_bytes()


def test_ctf2_view_widens_a_size_that_no_longer_fits(ctffs, tmp_path):
    trace = Trace(packet_context=context(), packet_fields={"content_size": 16, "packet_size": 16})
    cls = trace.event_class("e", Struct(n=U16, filler=String(100)))
    trace.stream("s").packet((cls(n, n=n, filler="") for n in range(200)), store=store("gzip"))
    ctffs.check_all(trace.write(tmp_path))
    assert essentials(ctffs.records(ctffs.copy_ctf2(trace))) == essentials(ctffs.records(trace))
    assert not ctffs.cat(trace, "info/problems.txt")
