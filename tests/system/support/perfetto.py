"""Perfetto's own trace processor, from the viewer below $CTFFS_TEST_PERFETTO.

The messages are those of Perfetto's protos/perfetto/trace_processor/trace_processor.proto.
"""

import io
import itertools
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from .run import MODULE_TIMEOUT, need, words

BRIDGE = Path(__file__).parent / "programs/trace_processor.js"
APPEND, FINALIZE, QUERY, RESET = 1, 2, 3, 11


def varint(number):
    low, high = number % 128, number // 128
    return bytes([low + 128]) + varint(high) if high else bytes([low])


def encode(fields):
    """{field: a number, bytes or such a dict}"""
    data = b""
    for field, value in fields.items():
        if isinstance(value, int):
            data += varint(8 * field) + varint(value)
        else:
            value = encode(value) if isinstance(value, dict) else value
            data += varint(8 * field + 2) + varint(len(value)) + value
    return data


def read_varint(file):
    (byte,) = file.read(1)
    return byte - 128 + 128 * read_varint(file) if byte >= 128 else byte


def read_field(file):
    """No reply has a field of fixed size."""
    field, is_bytes = divmod(read_varint(file), 8)
    number = read_varint(file)
    return field, file.read(number) if is_bytes else number


def decode(data):
    file, fields = io.BytesIO(data), {}
    while file.tell() < len(data):
        fields.update([read_field(file)])
    return fields


class TraceProcessor:
    def __init__(self, process):
        self.process, self.numbers = process, itertools.count()

    def receive(self):
        """The result in the next reply."""
        reply = decode(read_field(self.process.stdout)[1])
        result = decode(reply.get(200 + reply[3], b""))
        assert not result.get(2), result[2]
        return result

    def call(self, method, argument=None):
        request = {1: next(self.numbers), 2: method}
        if argument is not None:
            request[100 + method] = argument
        self.process.stdin.write(encode({1: request}))
        self.process.stdin.flush()
        return self.receive()

    def load(self, timeline):
        """In place of the last one. Perfetto must have no complaint."""
        self.call(RESET)
        if timeline:
            self.call(APPEND, timeline)
        self.call(FINALIZE)
        assert not self.select("name, value", "stats where severity != 'info' and value")

    def select(self, columns, source):
        """Tuples. They come as one cell of JSON, which spares decoding cells of each type."""
        query = f"select json_group_array(json_array({columns})) from {source}"
        batch = decode(self.call(QUERY, {1: query.encode()})[3])
        text = batch[5]
        while not batch.get(6):
            batch = decode(self.receive()[3])
        return [tuple(row) for row in json.loads(text.rstrip(b"\0"))]


@contextmanager
def trace_processor():
    need("node")
    root = os.environ.get("CTFFS_TEST_PERFETTO")
    engine = root and next(Path(root).rglob("engine_bundle.js"), None)
    if not engine:
        pytest.skip("no Perfetto viewer; set CTFFS_TEST_PERFETTO")
    command = words(["timeout", MODULE_TIMEOUT, "node", BRIDGE, engine.parent])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield TraceProcessor(process)
