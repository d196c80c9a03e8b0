"""ctf/: the trace with its own metadata and packets, whole or cut."""

import shutil

from support import expect
from support.run import babeltrace, tool
from support.samples import ticks, write_tree


def files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def test_whole_trace_is_byte_for_byte(ctffs, tmp_path, ctf):
    trace = ticks(ctf).write(tmp_path)
    with ctffs.mount(trace) as mount:
        assert files(mount / "ctf") == files(trace.path)
        assert "ctf" not in mount.list("where/n:eq:1")


def test_cut_has_the_packets_of_ctf2_and_opens_in_babeltrace(ctffs, example):
    with ctffs.mount(example) as mount:
        window = mount / "time/1s..+10ms"
        cut, metadata = files(window / "ctf"), (example.path / "metadata").read_bytes()
        assert cut == files(window / "ctf2") | {"metadata": metadata}
        text = babeltrace(window / "ctf")
        expect.same_lines(text, ctffs.cat(window / "ctf2"))
        assert text and text == (window / "all/events.txt").read_bytes()


def test_directories_whose_names_start_alike(ctffs, tmp_path):
    names = ["a/b", "a/b-c", "a/b.d/e", "a-z", "a0/b", "ab"]
    write_tree(tmp_path, {name: ticks(start=1000 * n) for n, name in enumerate(names)})
    with ctffs.mount(tmp_path) as mount:
        assert files(mount / "ctf") == files(tmp_path)
        assert files(mount / "ctf2").keys() == files(tmp_path).keys()
        assert sorted(files(mount / "streams/a/b/cpu1/ctf")) == ["a/b/cpu1", "a/b/metadata"]
        for name in "ctf/a/b.", "ctf/a/c", "ctf/b", "streams/a/b/cpu1/ctf/a/b-c":
            assert not (mount / name).exists()


def test_cut_of_one_stream_in_many_directories(ctffs, tmp_path):
    trace = ticks(streams=1, packets=6, size=256).write(tmp_path / "whole")
    data, root = (trace.path / "cpu0").read_bytes(), tmp_path / "chunks"
    # Each directory has two packets, with those of the others between them in time.
    for n in range(3):
        (root / str(n)).mkdir(parents=True)
        shutil.copy(trace.path / "metadata", root / str(n))
        (root / f"{n}/cpu0").write_bytes(data[256 * n :][:256] + data[256 * (n + 3) :][:256])
    with ctffs.mount(root) as mount:
        cut = files(mount / "time/@1085..@1125/ctf")
        tool("du", "-s", mount / "time/1ns../ctf2")
    assert [name for name in sorted(cut) if name.endswith("cpu0")] == ["0/cpu0", "2/cpu0"]
    for name, data in cut.items():
        (tmp_path / "cut" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "cut" / name).write_bytes(data)
    assert [record["time_ns"] for record in ctffs.records(tmp_path / "cut")] == [
        1090,
        1100,
        1110,
        1120,
    ]


def test_metadata_from_elsewhere_is_put_beside_the_data(ctffs, tmp_path):
    trace = ticks().write(tmp_path / "trace")
    whole = files(trace.path)
    (trace.path / "metadata").rename(tmp_path / "firmware.tsdl")
    with ctffs.mount(trace, f"metadata={tmp_path}/firmware.tsdl") as mount:
        assert files(mount / "ctf") == whole
