"""Function names and stacks, of a real program that LTTng-UST records."""

import lzma
import os
import random
import re
import shutil
import socket
from collections import Counter
from pathlib import Path

import pytest

from support import tracers
from support.recipes import recipe
from support.run import records, rows, tool

CALLS = "spans/calls.jsonl"
STACKS = "profile/stacks.folded"
AREA, TWICE = "shapes::Square::area(char const*) const", "int shapes::twice<int>(int)"
VISIT = "visit(char const*)"
FLAME_GRAPH = Path("/usr/share/perl5/Devel/NYTProf")


def plugin_calls(name):
    return [f"setup_{name}", f"step_{name}", "run", f"teardown_{name}", VISIT]


# In the order in which they return.
NAMES = [TWICE, AREA, *plugin_calls("one"), *plugin_calls("two"), "f", "f", "main"]


def build_plugin(path, name, *flags):
    names = (f"-D{word.upper()}={word}_{name}" for word in ("setup", "step", "teardown"))
    flags = "-g", "-finstrument-functions", "-shared", "-fPIC", *names, *flags
    tool("cc", *flags, "-o", path, tracers.PROGRAMS / "plugin.c", cwd=path.parent)


def build(directory, *flags):
    directory.mkdir(exist_ok=True)
    program = "-g", "-finstrument-functions", "-pthread", *flags, tracers.PROGRAMS / "calls.cpp"
    tool("g++", "-o", "calls", *program, "-ldl", cwd=directory)
    for name in "one", "two":
        build_plugin(directory / f"{name}.so", name, *(f for f in flags if f != "-no-pie"))
    return directory


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """A function from a directory of binaries to a trace of them."""
    with tracers.lttng(tmp_path_factory.mktemp("lttng")) as lttng:

        def run(
            binaries, contexts="vpid vtid procname", *, channel=(), helper="", loads="lib", runs=1
        ):
            trace = tmp_path_factory.mktemp("trace")
            lttng("create", "calls", "--output", trace)
            lttng("enable-channel", "-u", "--subbuf-size=16k", *channel, "chan")
            events = f"lttng_ust_cyg_profile*,lttng_ust_statedump:*,lttng_ust_{loads}*"
            lttng("enable-event", "-u", "-c", "chan", events)
            lttng("add-context", "-u", "-c", "chan", *(f"--type={c}" for c in contexts.split()))
            lttng("start")
            preload = f"LD_PRELOAD=liblttng-ust-cyg-profile{helper}.so:liblttng-ust-dl.so"
            for _ in range(runs):
                lttng.run("env", preload, *(binaries / n for n in ("calls", "one.so", "two.so")))
            lttng("destroy")
            return trace

        yield run


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bin").resolve())


@pytest.fixture(scope="module")
def trace(record, binaries):
    return record(binaries)


class Sysroot:
    """A copy of the binaries. `sysroot / "one.so"` is one of them."""

    def __init__(self, ctffs, trace, binaries, path):
        self.ctffs, self.trace, self.path = ctffs, trace, path
        self.directory = path / binaries.relative_to("/")
        self.options = f"sysroot={path}"
        shutil.copytree(binaries, self.directory)

    def __truediv__(self, name):
        return self.directory / name

    def calls(self):
        """The rows. What was said meanwhile is in `log`."""
        done = self.ctffs.run("cat", "-o", self.options, self.trace, CALLS)
        self.log = done.stderr.decode()
        return records(done.stdout)

    def debug_path(self, binary):
        digits = re.search(rb"Build ID: (\w+)", tool("readelf", "-n", binary))[1].decode()
        return self.path / f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"


@pytest.fixture
def sysroot(ctffs, trace, binaries, tmp_path):
    return Sysroot(ctffs, trace, binaries, tmp_path / "root")


def names(calls):
    return [call["name"] for call in calls]


def symbol_offsets(binary):
    lines = tool("nm", binary).decode().splitlines()
    return {line[19:]: int(line[:16], 16) for line in lines if line[0] != " "}


def without_names(binary, keep=()):
    """NAMES, with offsets for the functions of the plug-in `one`."""
    offsets, own = symbol_offsets(binary), range(2, 6)
    return [
        f"one.so+{offsets[name]:#x}" if at in own and name not in keep else name
        for at, name in enumerate(NAMES)
    ]


def split_debug(binary, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary)


def check_sources(calls):
    """Each is the line that names the function, or that of the brace below it."""
    for call in calls:
        path, number = call["source"].rsplit(":", 1)
        word = re.search(r"twice|area|visit|setup|step|teardown|run|main|f", call["name"])[0]
        lines = Path(path).read_text().lower().splitlines()[: int(number)]
        assert f"{word}(" in lines[-2 if lines[-1] == "{" else -1], call


def test_names_binaries_and_sources(ctffs, trace, binaries):
    done = ctffs.run("cat", trace, CALLS)
    calls = records(done.stdout)
    assert (names(calls), done.stderr) == (NAMES, b"")
    check_sources(calls)
    by_name = {call["name"]: call for call in calls}
    for name, binary in ("main", "calls"), ("step_one", "one.so"), ("setup_two", "two.so"):
        assert by_name[name]["binary"] == str(binaries / binary)
    # Only the time tells these two apart.
    assert by_name["step_one"]["address"] == by_name["step_two"]["address"]


def test_profile_has_the_names(ctffs, trace):
    totals = ctffs.rows(trace, "profile/spans.csv")
    assert {row["name"] for row in totals if row["table"] == "calls"} == set(NAMES)
    timeline = ctffs.cat(trace, "profile/timeline.pftrace")
    assert all(name.encode() in timeline for name in NAMES)


@pytest.mark.parametrize(
    "flags", [["-O2"], ["-no-pie", "-gdwarf-4"], ["-Wl,--build-id=none"]], ids=" ".join
)
def test_other_builds(ctffs, record, tmp_path, flags):
    calls = ctffs.records(record(build(tmp_path, *flags)), CALLS)
    assert names(calls) == NAMES
    check_sources(calls)


@pytest.mark.parametrize(
    "options",
    [
        {"contexts": "vpid vtid", "helper": "-fast", "loads": ""},
        {"contexts": "vtid", "channel": ["--buffers-pid"]},
    ],
    ids=["fast", "per-process"],
)
def test_processes_have_their_own_addresses(ctffs, record, binaries, options):
    assert names(ctffs.records(record(binaries, runs=2, **options), CALLS)) == NAMES * 2


@pytest.mark.parametrize("runs", [1, 2])
def test_processes_that_cannot_be_told_apart(ctffs, record, binaries, runs):
    """With two of them, either plug-in could be the one at their address."""
    calls = ctffs.records(record(binaries, "vtid", runs=runs), CALLS)
    expected = [
        f"{call['address']:#x}" if runs > 1 and re.search("_one|_two|run", name) else name
        for call, name in zip(calls, NAMES * runs, strict=True)
    ]
    assert names(calls) == expected


def linked_for(directory, address):
    """The plug-ins ask for the address of the program, so the loader has to move them."""
    build(directory, "-no-pie")
    for name in "one", "two":
        build_plugin(directory / f"{name}.so", name, f"-Wl,-Ttext-segment={address:#x}")
    return directory


@pytest.mark.parametrize("loads", ["lib", "dl", ""], ids=["lib", "dl", "both"])
def test_libraries_that_do_not_start_at_zero(ctffs, record, tmp_path, loads):
    trace = record(linked_for(tmp_path / "bin", 0x400000), loads=loads)
    calls = ctffs.records(trace, CALLS)
    # With only dl, nothing tells whether the second constructor ran before the first was gone.
    sure = [at for at in range(len(NAMES)) if loads != "dl" or at not in (5, 7)]
    assert [calls[at]["name"] for at in sure] == [NAMES[at] for at in sure]
    check_sources(calls[at] for at in sure)
    # The same index, without the file that told where the library starts.
    offset = symbol_offsets(tmp_path / "bin/one.so")["step_one"] - 0x400000
    (tmp_path / "bin/one.so").unlink()
    calls = ctffs.records(trace, CALLS)
    assert not any("two" in name for name in names(calls[:7]))
    step = calls[3]
    assert step["name"] == (f"{step['address']:#x}" if loads == "dl" else f"one.so+{offset:#x}")


def test_debug_file_from_before_prelinking(ctffs, record, tmp_path):
    """The same code under one build id, linked for two addresses."""
    same_id, binary = "-Wl,--build-id=0x" + "ab" * 20, build(tmp_path / "bin") / "one.so"
    build_plugin(binary, "one", same_id, "-Wl,-Ttext-segment=0x30000000")
    sysroot = Sysroot(ctffs, record(binary.parent), binary.parent, tmp_path / "root")
    tool("strip", sysroot / "one.so")
    build_plugin(binary, "one", same_id)
    split_debug(binary, sysroot.debug_path(binary))
    calls = sysroot.calls()
    assert names(calls) == NAMES
    check_sources(calls)


def set_section(binary, name, data, verb="add"):
    binary.with_name("section").write_bytes(data)
    tool("objcopy", f"--{verb}-section", f"{name}={binary.with_name('section')}", binary)


def test_mini_debug_info(sysroot, binaries, tmp_path):
    binary, mini = sysroot / "one.so", tmp_path / "mini"
    tool("objcopy", "--only-keep-debug", binary, mini)
    tool("objcopy", "--strip-debug", "--strip-symbol=run", mini)
    tool("strip", binary)
    packed = lzma.compress(mini.read_bytes())
    set_section(binary, ".gnu_debugdata", packed)
    assert (names(sysroot.calls()), sysroot.log) == (NAMES, "")
    for damaged in packed[:-99], lzma.compress(b"text"), lzma.compress(b""):
        set_section(binary, ".gnu_debugdata", damaged, "update")
        assert names(sysroot.calls()) == without_names(binaries / "one.so", keep=["run"])
        assert "cannot be read: .gnu_debugdata" in sysroot.log


def compress_in_an_unknown_way(binary):
    tool("objcopy", "--compress-debug-sections=zlib", binary)
    sections = tool("readelf", "--wide", "--sections", binary).decode()
    with binary.open("r+b") as file:
        file.seek(int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", sections)[1], 16))
        file.write(b"\x7f")


def cut_the_last_string(binary, section):
    dump = binary.with_name("section")
    tool("objcopy", f"--dump-section={section}={dump}", binary)
    set_section(binary, section, dump.read_bytes()[:-1], "update")


UNREADABLE = {
    "strings": lambda path: cut_the_last_string(path, ".debug_str"),
    "file names": lambda path: cut_the_last_string(path, ".debug_line_str"),
    "compression": compress_in_an_unknown_way,
    "units": lambda path: set_section(path, ".debug_info", b"\x20\0\0\0" + b"c" * 32, "update"),
    "lines": lambda path: set_section(path, ".debug_line", b"\xff" * 64, "update"),
}


@pytest.mark.parametrize("separate", [False, True], ids=["own", "separate"])
@pytest.mark.parametrize("case", UNREADABLE)
def test_unreadable_debug_information_is_named(sysroot, case, separate):
    path = sysroot / "one.so"
    if separate:
        debug = sysroot.debug_path(path)
        debug.parent.mkdir(parents=True)
        tool("objcopy", "--only-keep-debug", path, debug)
        tool("strip", path)
        path = debug
    UNREADABLE[case](path)
    calls = sysroot.calls()
    assert (names(calls), calls[3]["source"]) == (NAMES, None)
    (line,) = sysroot.log.splitlines()
    assert f"the debug information in {path} cannot be read: " in line


def link_to_itself(path):
    path.symlink_to(path.name)


UNUSABLE = {
    "missing": (lambda path, data: None, "No such file"),
    "empty": (lambda path, data: path.touch(), "empty"),
    "text": (lambda path, data: path.write_text("#!/bin/sh\n"), "not an ELF file"),
    "cut short": (lambda path, data: path.write_bytes(data[: len(data) // 2]), "damaged"),
    "core": (lambda path, data: path.write_bytes(data[:16] + b"\4" + data[17:]), "core dump"),
    "rebuilt": (lambda path, data: build_plugin(path, "new"), "build id"),
    "pipe": (lambda path, data: os.mkfifo(path), "not a regular file"),
    "directory": (lambda path, data: path.mkdir(), "not a regular file"),
    "loop": (lambda path, data: link_to_itself(path), "symbolic links"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_unusable_binary_gives_offsets(sysroot, binaries, case):
    replace, cause = UNUSABLE[case]
    path = sysroot / "one.so"
    data = path.read_bytes()
    path.unlink()
    replace(path, data)
    calls = sysroot.calls()
    assert names(calls) == without_names(binaries / "one.so")
    assert (calls[2]["binary"], calls[2]["source"]) == (str(binaries / "one.so"), None)
    (line,) = sysroot.log.splitlines()
    assert str(path) in line and cause in line


def test_stripped_binary_names_only_what_it_exports(sysroot, binaries):
    tool("strip", sysroot / "one.so")
    assert names(sysroot.calls()) == without_names(binaries / "one.so", keep=["run"])
    assert "one.so: some are stripped" in sysroot.log


def test_damage_anywhere_costs_only_that_binary(ctffs, record, tmp_path):
    # Without paths in the binary, every run damages the same bytes.
    binaries = tmp_path.resolve() / "bin"
    build(binaries, *(f"-ffile-prefix-map={path}=." for path in (binaries, tracers.PROGRAMS)))
    sysroot = Sysroot(ctffs, record(binaries), binaries, tmp_path / "root")
    path, chance = sysroot / "one.so", random.Random(1)
    data = path.read_bytes()
    used = [at for at, byte in enumerate(data) if byte]
    for _ in range(25):
        damaged = bytearray(data)
        for at in chance.sample(used, 12):
            damaged[at] = chance.randrange(256)
        path.write_bytes(damaged)
        found = names(sysroot.calls())
        assert found[:2] + found[6:] == NAMES[:2] + NAMES[6:]


def test_rebuilt_binary_without_a_build_id(ctffs, record, tmp_path):
    """It has the same size, and its functions start where the old ones did."""
    flag = "-Wl,--build-id=none"
    trace = record(build(tmp_path, flag))
    expected = without_names(tmp_path / "one.so")
    build_plugin(tmp_path / "one.so", "new", flag)
    done = ctffs.run("cat", trace, CALLS)
    assert names(records(done.stdout)) == expected
    assert b"one.so: it is newer than the trace" in done.stderr
    build_plugin(tmp_path / "one.so", "one", flag)
    assert names(ctffs.records(trace, CALLS, options="sysroot=/")) == NAMES
    build_plugin(tmp_path / "one.so", "new", flag, "-falign-functions=8192")
    assert names(ctffs.records(trace, CALLS, options="sysroot=/")) == expected


def test_sizes_follow_the_binaries(ctffs, sysroot, binaries, trace):
    """One index serves every mount, and what it says of sizes must not outlive the names."""
    paths = [CALLS, "spans/calls.csv", "spans/calls.parquet", "where/name:glob:step*/" + CALLS]
    paths += [f"profile/{name}" for name in ctffs.ls(trace, "profile")]

    def read():
        with ctffs.mount(trace, sysroot.options) as mount:
            files = [mount.read(path) for path in paths]
            log = (mount / ".ctffs/log").read_text()
        assert b"".join(files) == ctffs.cat(trace, *paths, options=f"{sysroot.options},index=none")
        return records(files[0]), log

    first, _ = read()
    tool("strip", "--strip-debug", sysroot / "one.so")
    calls, _ = read()
    assert (names(calls), calls[2]["source"]) == (NAMES, None)
    build_plugin(sysroot / "one.so", "rebuilt")
    calls, log = read()
    assert names(calls) == without_names(binaries / "one.so")
    assert log.count("one.so: its build id is") == 1
    shutil.copy(binaries / "one.so", sysroot.directory)
    assert read()[0] == first


def test_a_mount_keeps_the_names_that_it_gave(ctffs, sysroot, trace):
    with ctffs.mount(trace, sysroot.options) as mount:
        assert names(mount.records(CALLS)) == NAMES
        (sysroot / "one.so").write_bytes(b"")
        assert names(rows(mount.read("spans/calls.csv"))) == NAMES


@pytest.mark.parametrize("place", ["build id", "beside", ".debug", "/usr/lib/debug"])
def test_separate_debug_file(sysroot, binaries, place):
    binary = sysroot / "one.so"
    debug = {
        "build id": sysroot.debug_path(binary),
        "beside": sysroot / "one.debug",
        ".debug": sysroot / ".debug/one.so",
        "/usr/lib/debug": sysroot.path / f"usr/lib/debug{binaries}/one.debug",
    }[place]
    split_debug(binary, debug)
    calls = sysroot.calls()
    assert (names(calls), sysroot.log) == (NAMES, "")
    check_sources(calls)
    build_plugin(debug, "new")
    assert names(sysroot.calls()) == without_names(binaries / "one.so", keep=["run"])


def test_debug_file_serves_without_its_binary(sysroot):
    binary = sysroot / "one.so"
    split_debug(binary, sysroot.debug_path(binary))
    binary.unlink()
    assert (names(sysroot.calls()), sysroot.log) == (NAMES, "")
    build_plugin(binary, "new")
    assert names(sysroot.calls()) == NAMES
    assert "one.so: only its debug file is used: its build id is" in sysroot.log


def test_debug_link_is_checked_by_its_crc(ctffs, record, tmp_path):
    flag = "-Wl,--build-id=none"
    expected = without_names(build(tmp_path, flag) / "one.so", keep=["run"])
    split_debug(tmp_path / "one.so", tmp_path / "one.debug")
    trace = record(tmp_path)
    assert names(ctffs.records(trace, CALLS)) == NAMES
    build_plugin(tmp_path / "one.debug", "new", flag)
    assert names(ctffs.records(trace, CALLS)) == expected


@pytest.mark.parametrize("version", [4, 5])
def test_dwarf_that_dwz_has_shared(ctffs, record, tmp_path, version):
    """libdw by itself would open the file outside the sysroot, and wait there for good."""
    binaries = build(tmp_path / "bin", f"-gdwarf-{version}")
    sysroot = Sysroot(ctffs, record(binaries), binaries, tmp_path / "root")
    outside, inside = binaries / "shared.debug", sysroot / "shared.debug"
    shutil.copy(sysroot / "calls", sysroot / "twin")
    tool("dwz", "-m", inside, "-M", outside, sysroot / "calls", sysroot / "twin")
    os.mkfifo(outside)
    calls = sysroot.calls()
    check_sources(calls)
    inside.unlink()
    main = sysroot.calls()[-1]
    assert (main["name"], main["source"]) == ("main", calls[-1]["source"] if version > 4 else None)
    assert ("dwz made for it is missing" in sysroot.log) == (version == 4)


def test_split_dwarf_is_not_opened(ctffs, record, tmp_path):
    trace = record(build(tmp_path, "-gsplit-dwarf"))
    parts = list(tmp_path.glob("*.dwo"))
    assert len(parts) == 3
    for part in parts:
        part.unlink()
        os.mkfifo(part)
    calls = ctffs.records(trace, CALLS)
    assert names(calls) == NAMES
    check_sources(calls)


@pytest.mark.parametrize("up", ["", "../" * 30], ids=["absolute", "relative"])
def test_links_stay_in_the_sysroot(sysroot, binaries, tmp_path, up):
    outside = tmp_path / "elsewhere/one.so"
    outside.parent.mkdir()
    (sysroot / "one.so").rename(outside)
    (sysroot / "one.so").symlink_to(f"{up}{outside}")
    assert names(sysroot.calls()) == without_names(binaries / "one.so")
    shutil.copytree(outside.parent, sysroot.path / outside.parent.relative_to("/"))
    assert names(sysroot.calls()) == NAMES


def test_binaries_that_the_mount_hides(ctffs, sysroot, trace):
    ctffs.mount_points.append(sysroot.directory)
    with ctffs.mount(trace, sysroot.options, at=sysroot.directory) as mount:
        assert mount.records(CALLS)[-1]["name"].startswith("calls+0x")
        assert "hidden by the mount" in (mount / ".ctffs/log").read_text()


def test_no_debuginfod_server_is_asked(ctffs, sysroot):
    tool("strip", sysroot / "one.so")
    (sysroot / "two.so").unlink()
    with socket.create_server(("127.0.0.1", 0)) as server:
        ctffs.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        ctffs.env["DEBUGINFOD_TIMEOUT"] = "1"
        assert names(sysroot.calls())[-1] == "main"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["nowhere", "file"])
def test_sysroot_must_be_a_directory(ctffs, trace, tmp_path, name):
    (tmp_path / "file").touch()
    done = ctffs.run("ls", "-o", f"sysroot={tmp_path / name}", trace, status=1)
    assert f"sysroot {tmp_path / name}: " in done.stderr.decode()


def rename(sysroot, symbol):
    tool("objcopy", b"--redefine-sym=step_one=" + symbol, sysroot / "one.so")


def doubling(times):
    """`void g<A, P<A, A>, P<P<A, A>, P<A, A>>...>()`, mangled."""
    digits = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:times]
    return ("_Z1gI1A1PIS0_S0_E" + "".join(f"S1_IS{d}_S{d}_E" for d in digits) + "Evv").encode()


@pytest.mark.parametrize(
    "symbol, name",
    [
        (b"_Z4stepv@@PLUGIN_1", "step()"),
        (b"_Znot mangled", "_Znot mangled"),
        (doubling(1), "void g<A, P<A, A>, P<P<A, A>, P<A, A> > >()"),
        (doubling(34), doubling(34).decode()),
    ],
    ids=["version", "malformed", "template", "gigabytes"],
)
def test_demangling(sysroot, symbol, name):
    rename(sysroot, symbol)
    assert sysroot.calls()[3]["name"] == name


def stacks(data):
    pairs = [line.rsplit(" ", 1) for line in data.decode().splitlines()]
    assert len(dict(pairs)) == len(pairs)
    return Counter({stack: int(count) for stack, count in pairs})


def test_stacks_have_the_self_time_of_calls(ctffs, trace):
    expected, open_frames = Counter(), {}
    for call in sorted(ctffs.records(trace, CALLS), key=lambda call: call["time_ns"]):
        frames = open_frames.setdefault(call["tid"], [])
        frames[call["depth"] :] = [call["name"]]
        thread = "calls" if call["tid"] == call["pid"] else "a:b_c_d"
        expected[";".join([thread, *frames])] += call["self_ns"]
    assert {f"calls;main;{VISIT};run;step_two", "a:b_c_d;f;f"} < set(expected)
    assert stacks(ctffs.cat(trace, STACKS)) == expected


def test_stacks_of_windows_add_up(ctffs, trace):
    calls = ctffs.records(trace, CALLS)
    cuts = ["", *(f"@{call['time_ns'] + 1}" for call in (calls[0], calls[3], calls[-3])), ""]
    parts = [stacks(ctffs.cat(trace, f"time/{a}..{b}/{STACKS}")) for a, b in zip(cuts, cuts[1:])]
    assert all(parts)
    assert sum(parts, Counter()) == stacks(ctffs.cat(trace, STACKS))


@pytest.mark.parametrize(
    "symbol, frame",
    [
        (b"semi;colon", "semi:colon"),
        (b"two\nlines\r", "two_lines_"),
        (b" with spaces ", "_with spaces_"),
        (b"ends in 12", "ends in_12"),
        (b'"quoted", \xff', '"quoted", \ufffd'),
    ],
)
def test_no_name_breaks_a_line(ctffs, sysroot, trace, symbol, frame):
    rename(sysroot, symbol)
    assert sysroot.calls()[3]["name"] == symbol.decode(errors="replace")
    table = ctffs.cat(trace, "spans/calls.csv", options=sysroot.options)
    assert len(table.splitlines()) == 1 + len(NAMES)
    plain = stacks(ctffs.cat(trace, STACKS))
    expected = {stack.replace("step_one", frame): count for stack, count in plain.items()}
    assert stacks(ctffs.cat(trace, STACKS, options=sysroot.options)) == expected


def test_trace_without_calls_has_no_stacks(ctffs, example):
    assert ctffs.cat(example, STACKS) == b""


def test_flame_graph_recipe(ctffs, trace, tmp_path):
    if not FLAME_GRAPH.exists():
        pytest.skip("libdevel-nytprof-perl is not installed")
    env = os.environ | {"out": str(tmp_path)}
    with ctffs.mount(trace) as mount:
        script = recipe("Flame graphs", "flamegraph.pl")
        output = tool("bash", "-ec", f"exec 2>&1\n{script}", cwd=mount.path, env=env)
    assert b"Ignored" not in output and b"calls,main,1," in output
    total = sum(stacks(ctffs.cat(trace, STACKS)).values())
    picture = (tmp_path / "flame.svg").read_text()
    assert f"all ({total:,} ns" in picture and f"<title>{VISIT} (" in picture


def test_the_timeline_has_the_names(ctffs, viewer, trace, sysroot):
    """Also through an index that was made while the names were others."""

    def shown():
        with ctffs.mount(trace, sysroot.options) as mount:
            viewer.load(mount.read("profile/timeline.pftrace"))
        calls = viewer.select("ts + dur, name", "slice where category = 'calls'")
        return [name for _, name in sorted(calls)]

    assert shown() == NAMES
    offsets = without_names(sysroot / "one.so")
    (sysroot / "one.so").unlink()
    assert shown() == offsets
