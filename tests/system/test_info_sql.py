"""schema.json, and schema.sql in the real DuckDB."""

import itertools
import json

import pytest

from support import samples
from support.fields import U8, U32, Array, Blob, Bool, Float, Int, Optional, String, Struct
from support.run import tool
from support.trace import Trace


def query(directory, sql):
    command = "duckdb", "-bail", "-init", "info/schema.sql", "-json", "-c", sql
    return json.loads(tool(*command, cwd=directory) or "[]")


def column(directory, sql):
    return [value for row in query(directory, sql) for value in row.values()]


def views(directory):
    return column(directory, "SELECT view_name FROM duckdb_views() WHERE NOT internal")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def sharing(name, *classes):
    """Classes of one name, each given as (payload, the value of its one event)."""
    trace = Trace(2)
    events = [trace.event_class(name, cls)(n, value) for n, (cls, value) in enumerate(classes)]
    trace.stream("s").packet(events)
    return trace


@pytest.mark.parametrize("under", ["", "time/1s..+50ms/where/event:glob:s*"])
def test_a_view_for_each_file(ctffs, example, under):
    with ctffs.mount(example) as mount:
        here = mount / under
        lines = {f.stem: f.read_bytes().count(b"\n") - 1 for f in (here / "events").glob("*.csv")}
        assert lines and sorted(views(here)) == sorted(lines)
        counts = ", ".join(f"(SELECT count(*) FROM {name}) AS {name}" for name in lines)
        assert query(here, f"SELECT {counts}") == [lines]
        joined = "SELECT count(*) FROM sched_switch JOIN streams() USING (stream)"
        assert column(here, joined) == [lines["sched_switch"]]
        losses = (here / "info/lost.csv").read_bytes().count(b"\n") - 1
        assert column(here, "SELECT count(*) FROM lost()") == [losses]


def test_types_and_extremes(ctffs, tmp_path):
    fields = {
        "u": (Int(64), 2**64 - 1, "uint64", "UBIGINT", str(2**64 - 1)),
        "i": (Int(64, signed=True), -(2**63), "int64", "BIGINT", str(-(2**63))),
        "b": (Bool(8), True, "bool", "BOOLEAN", "true"),
        "f": (Float(32), float("-inf"), "float32", "FLOAT", "-inf"),
        "d": (Float(64), 0.1 + 0.2, "float64", "DOUBLE", "0.30000000000000004"),
        "s": (String(), "007", "string", "VARCHAR", "007"),
        "x": (Blob(2), b"\0\xff", "hex", "BLOB", r"\x00\xFF"),
        "a": (Array(String(), 2), ["\\", '"'], "json", "JSON", r'["\\","\""]'),
    }
    classes, values, types, sql_types, texts = zip(*fields.values(), strict=True)
    payload, value = (dict(zip(fields, part, strict=True)) for part in (classes, values))
    with ctffs.mount(samples.single(Struct(payload), [value], 2).write(tmp_path)) as mount:
        (cls,) = json.loads(mount.read("info/schema.json"))["classes"]
        header = mount.read(cls["file"]).decode().splitlines()[0]
        assert ",".join(c["name"] for c in cls["columns"]) == header
        assert tuple(c["type"] for c in cls["columns"][4:]) == types
        assert tuple(column(mount.path, "SELECT column_type FROM (DESCRIBE e)")[4:]) == sql_types
        assert tuple(column(mount.path, "SELECT COLUMNS(*)::VARCHAR FROM e")[4:]) == texts


def test_strings_are_the_traces_own(ctffs, tmp_path):
    alphabet = [b"\\", b"n", b"x", b"41", b"\n", b"\x7f", b"=", b'"', b",", b"\xff", "é".encode()]
    strings = [b"".join(p) for n in range(4) for p in itertools.product(alphabet, repeat=n)]
    strings += [bytes([byte]) for byte in range(1, 128)] + [b" a ", b"NULL", b"\\x41"]
    # These are also the names that the macro uses.
    values = [{"cell": text, "piece": text} for text in strings]
    trace = samples.single(Struct(cell=String(), piece=String()), values).write(tmp_path)
    expected = [text.decode(errors="replace").encode().hex().upper() for text in strings]
    with ctffs.mount(trace) as mount:
        for name in "cell", "piece":
            assert column(mount.path, f"SELECT hex({name}) FROM e ORDER BY time_ns") == expected


def test_empty_is_not_absent(ctffs, tmp_path):
    payload = Struct(on=Bool(8), s=Optional(String(), "on"), n=U8, x=Optional(Blob("n"), "on"))
    values = [{"on": True, "s": "", "n": 0, "x": b""}, {"on": False, "s": None, "n": 0, "x": None}]
    with ctffs.mount(samples.single(payload, values, 2).write(tmp_path)) as mount:
        rows = query(mount.path, "SELECT s, octet_length(x) AS x FROM e ORDER BY time_ns")
        assert rows == [{"s": "", "x": 0}, {"s": None, "x": None}]


def test_classes_that_disagree(ctffs, tmp_path):
    trace = sharing(
        "e",
        (Struct(n=Int(64), m=String()), {"n": 2**64 - 1, "m": "a\n"}),
        (Struct(n=Int(8, signed=True), m=Array(String(), 1)), {"n": -1, "m": ["\n"]}),
    )
    with ctffs.mount(trace.write(tmp_path)) as mount:
        found = column(mount.path, "SELECT n::VARCHAR, m FROM e ORDER BY time_ns")
        assert found == [str(2**64 - 1), r"a\n", "-1", r'["\n"]']


def test_long_lines(ctffs, tmp_path):
    values = [{"s": "a" * length} for length in (1, 5_000_000, 2, 3_000_000)]
    with ctffs.mount(samples.single(Struct(s=String()), values).write(tmp_path)) as mount:
        lengths = column(mount.path, "SELECT length(s) FROM e ORDER BY time_ns")
        assert lengths == [len(value["s"]) for value in values]


def test_awkward_class_names(ctffs, tmp_path):
    plain = ["a*", "a?", "a[b]", "ab", "a\\b", "a\\*", "e", "e_2", "{a,b}", "streams", "é", "É"]
    plain += ["'; DROP VIEW e; --", '"', "a/b=c", "x.gz", "y" * 300, "a\u00a0b", "~"]
    renamed = {"E": "E_3", "": "_"}
    renamed |= {f"i{chr(0xDC00 + byte)}": f"i\\x{byte:x}" for byte in (0xFE, 0xFF)}
    renamed["x;\n.quit\n"] = r"x;\x0a.quit\x0a"
    names = {name: name for name in plain} | renamed
    trace = Trace()
    classes = [trace.event_class(name, Struct(n=U32)) for name in names]
    trace.stream("s").packet(cls(n, n=n) for n, cls in enumerate(classes))
    with ctffs.mount(trace.write(tmp_path)) as mount:
        assert sorted(views(mount.path)) == sorted(names.values())
        lists = (f"(SELECT list(n) FROM {quoted(v)}) AS c{n}" for n, v in enumerate(names.values()))
        assert column(mount.path, f"SELECT {', '.join(lists)}") == [[n] for n in range(len(names))]
        assert views(mount / "where/event:eq:E") == ["E_3"]


def test_awkward_column_names(ctffs, tmp_path):
    names = {"a": "a", "A": "A_3", "a_2": "a_2", "Stream": "payload_Stream"}
    names |= {"": "_", "x\ny": r"x\x0ay"}
    names |= {name: name for name in ("it's", 'say "a", b', "select", "p.q", "*")}
    payload, value = Struct(dict.fromkeys(names, String())), {name: name for name in names}
    with ctffs.mount(samples.single(payload, [value], 2).write(tmp_path)) as mount:
        (row,) = query(mount.path, "FROM e")
        assert list(row.items())[4:] == [(shown, name) for name, shown in names.items()]
