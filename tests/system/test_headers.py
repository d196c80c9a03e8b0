"""The compact and extended event headers of CTF 1.8, in synthetic streams."""

import random
import struct

import pytest

from support.trace import write_files

METADATA = """/* CTF 1.8 */
typealias integer { size = 32; } := u32;
trace { major = 1; minor = 8; byte_order = le; };
clock { name = c; };
stream { event.header := struct {
    enum : integer { size = %(id)d; align = 1; } { compact = 0 ... %(last)d, extended } id;
    variant <id> {
        struct { integer { size = %(stamp)d; align = 1; map = clock.c.value; } timestamp; } compact;
        struct { u32 id; integer { size = 64; map = clock.c.value; } timestamp; } extended;
    } v;
} align(8); };
"""
PLAIN, TEXT = "u32 n;", "u32 n; string words;"


def header(id_bits, stamp_bits, class_id, time, elapsed):
    escape = (1 << id_bits) - 1
    if class_id >= escape or elapsed >> stamp_bits:
        return escape.to_bytes((id_bits + 7) // 8, "little") + struct.pack("<IQ", class_id, time)
    word = time % (1 << stamp_bits) << id_bits | class_id
    return word.to_bytes((id_bits + stamp_bits) // 8, "little")


@pytest.mark.parametrize(("id_bits", "stamp_bits"), [(5, 27), (16, 32), (8, 24)])
@pytest.mark.parametrize("last_id", [40, 70000], ids=["dense", "sparse"])
def test_both_forms_in_any_order(ctffs, tmp_path, id_bits, stamp_bits, last_id):
    classes = {0: PLAIN, 7: TEXT, 30: PLAIN, 31: PLAIN, 32: TEXT, last_id: PLAIN}
    metadata = METADATA % {"id": id_bits, "stamp": stamp_bits, "last": (1 << id_bits) - 2}
    for class_id, fields in classes.items():
        metadata += f"event {{ name = e{class_id}; id = {class_id};"
        metadata += f" fields := struct {{ {fields} }}; }};\n"
    rng, time, data, written = random.Random(id_bits), 0, bytearray(), []
    for n in range(20000):
        class_id = rng.choice(list(classes))
        elapsed = rng.choice([0, 1, 1000, (1 << stamp_bits) - 1, 1 << stamp_bits])
        time += elapsed
        data += header(id_bits, stamp_bits, class_id, time, elapsed) + struct.pack("<I", n + 1)
        data += b"word\0"[n % 5 :] if classes[class_id] == TEXT else b""
        written.append((time, f"e{class_id}", n + 1))
    write_files(tmp_path, metadata, s=bytes(data))
    records = ctffs.records(tmp_path)
    assert [(r["time_ns"], r["event"], r["payload"]["n"]) for r in records] == written
    with ctffs.mount(tmp_path) as mount:
        assert mount.read("all/events.txt") == ctffs.cat(tmp_path)
        rows = [row.split(b",") for row in mount.read("events/e31.csv").splitlines()[1:]]
    assert [(int(row[0]), "e31", int(row[-1])) for row in rows] == [
        event for event in written if event[1] == "e31"
    ]


def test_damaged_compact_timestamp_is_faulted_by_its_packets_range(ctffs, tmp_path):
    context = """typealias integer { size = 64; map = clock.c.value; } := stamp;
    stream { packet.context := struct {
        stamp timestamp_begin; stamp timestamp_end; u32 packet_size;
    };"""
    metadata = (METADATA % {"id": 5, "stamp": 27, "last": 30}).replace("stream {", context)
    metadata += f"event {{ name = e; id = 1; fields := struct {{ {PLAIN} }}; }};"
    times = range(1000, 101_000, 1000)
    data = struct.pack("<QQI", times[0], times[-1], 8 * (20 + 8 * len(times)))
    for n, time in enumerate(times):
        data += header(5, 27, 1, time ^ (n == 40) << 25, 0) + struct.pack("<I", n)
    write_files(tmp_path, metadata, s=data)
    assert [record["time_ns"] for record in ctffs.records(tmp_path)] == [*times[:40], *times[41:]]
    assert "timestamp is damaged" in ctffs.problems(tmp_path)
