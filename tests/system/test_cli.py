"""Commands, their messages and their exit statuses."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import expect
from support.run import TIMEOUT, in_mount_namespace, is_mounted, parse_status, tool, wait_until
from support.samples import ticks
from support.trace import json_sequence

COMMANDS = ["mount", "cat", "ls", "index", "check"]


@pytest.fixture
def trace(tmp_path):
    return ticks().write(tmp_path / "trace")


def refusal(ctffs, *arguments, **options):
    """The one line that a refused command prints."""
    done = ctffs.run(*arguments, status=1, **options)
    assert not done.stdout and len(expect.lines(done.stderr)) == 1, done.stderr
    assert done.stderr.startswith(b"ctffs: ")
    return done.stderr.decode()


def refusal_by(ctffs, command, trace):
    if command == "mount":
        point = ctffs.mount_point()
        message = refusal(ctffs, trace, point)
        assert not is_mounted(point)
        return message
    return refusal(ctffs, command, trace, *(["all/events.txt"] if command == "cat" else []))


@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_help(ctffs, flag):
    done = ctffs.run(flag)
    for word in "MOUNTPOINT", "cat", "ls", "index", "check", "--offset", "threads=", "follow":
        assert word.encode() in done.stdout
    assert not done.stderr


def test_version(ctffs):
    assert re.match(rb"ctffs \d+\.\d+", ctffs.run("--version").stdout)


@pytest.mark.parametrize(
    "line",
    [
        "",
        "TRACE",
        "TRACE a b",
        "--frobnicate TRACE mnt",
        "cat",
        "cat TRACE",
        "cat --offset TRACE all/events.txt",
        "cat --offset -1 TRACE all/events.txt",
        "cat --length 1x TRACE all/events.txt",
        "ls",
        "ls TRACE all events",
        "index",
        "index TRACE extra",
        "check",
        "check TRACE -o",
        "check -o threads=many TRACE",
        "check -o cache=big TRACE",
    ],
)
def test_usage_error(ctffs, trace, line):
    done = ctffs.run(*(trace if word == "TRACE" else word for word in line.split()), status=2)
    assert done.stderr and not done.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_missing_directory(ctffs, tmp_path, command):
    message = refusal_by(ctffs, command, tmp_path / "nowhere")
    assert "nowhere" in message and "No such file" in message


@pytest.mark.parametrize("command", COMMANDS)
def test_no_metadata(ctffs, tmp_path_factory, command):
    directory = tmp_path_factory.mktemp("bare")
    (directory / "stream").write_bytes(b"data")
    message = refusal_by(ctffs, command, directory)
    assert str(directory) in message and "metadata" in message


@pytest.mark.parametrize("command", COMMANDS)
def test_syntax_error_has_line_and_column(ctffs, trace, command):
    (trace.path / "metadata").write_text("/* CTF 1.8 */\ntrace {\n    major = = 1;\n};\n")
    assert re.search(r"metadata\b.*\b3\b.*\b13\b", refusal_by(ctffs, command, trace))


def test_unknown_ctf2_extension_is_refused_by_name(ctffs, tmp_path):
    trace = ticks(2).write(tmp_path)
    fragments = trace.fragments()
    fragments[0]["extensions"] = {"example.org": {"zigzag": {}}}
    (tmp_path / "metadata").write_bytes(json_sequence(fragments))
    assert "zigzag" in refusal_by(ctffs, "check", trace)


def test_unknown_ctf2_property_is_reported_and_ignored(ctffs, tmp_path):
    trace = ticks(2).write(tmp_path)
    fragments = trace.fragments()
    fragments[-1]["flavour"] = "mint"
    (tmp_path / "metadata").write_bytes(json_sequence(fragments))
    assert "flavour" in ctffs.problems(trace)
    ctffs.check_all(trace)


def test_missing_mount_point(ctffs, trace):
    point = ctffs.mount_point() / "nowhere"
    assert str(point) in refusal(ctffs, trace, point)


def test_mount_point_is_a_file(ctffs, trace):
    point = ctffs.mount_point().with_name("file")
    ctffs.mount_points.append(point)
    point.touch()
    assert str(point) in refusal(ctffs, trace, point)


def test_unknown_mount_option(ctffs, trace):
    point = ctffs.mount_point()
    assert b"frobnicate" in ctffs.run("-o", "frobnicate", trace, point, status=(1, 2)).stderr
    assert not is_mounted(point)


def test_no_fuse_device(ctffs, trace, tmp_path):
    hide = [*in_mount_namespace('mount -t tmpfs none /dev && exec "$@"'), "sh"]
    (tmp_path / "mnt").mkdir()
    options = {"capture_output": True, "env": ctffs.env, "timeout": TIMEOUT}
    done = subprocess.run(hide + ctffs.command(trace, tmp_path / "mnt"), **options)
    assert done.returncode == 1
    assert b"/dev/fuse" in done.stderr and len(expect.lines(done.stderr)) == 1
    done = subprocess.run(hide + ctffs.command("cat", trace, "all/events.txt"), **options)
    expect.check(done.stdout, "txt", trace.events())


def daemons_of(point):
    def is_daemon(process):
        try:
            return point.name.encode() in (process / "cmdline").read_bytes().split(b"\0") and (
                str(point.parent).encode() in (process / "environ").read_bytes()
            )
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if is_daemon(process)]


def test_background_mount_with_relative_paths(ctffs, trace):
    point = ctffs.mount_point()
    relative = os.path.relpath(trace, point.parent)
    done = ctffs.run(relative, point.name, "-o", "index=own.db", cwd=point.parent)
    assert not done.stdout + done.stderr
    assert is_mounted(point) and daemons_of(point)
    expect.check((point / "all/events.txt").read_bytes(), "txt", trace.events())
    assert parse_status((point / ".ctffs/status").read_bytes())["units sized"] > 0
    tool("fusermount3", "-u", point)
    wait_until(lambda: not daemons_of(point), "the daemon to exit")
    with ctffs.mount(trace, f"index={point.parent}/own.db") as mount:
        assert mount.read("all/events.txt") and mount.status()["units sized"] == 0


def test_options_that_mount_passes(ctffs, trace):
    with ctffs.mount(trace, "rw,relatime,dev,suid") as mount:
        assert os.statvfs(mount.path).f_flag & os.ST_RDONLY
        expect.check(mount.read("all/events.txt"), "txt", trace.events())


def test_awkward_trace_path(ctffs, tmp_path):
    trace = ticks().write(tmp_path / "a,b\\ c%20?#'")
    with ctffs.mount(trace) as mount:
        expect.check(mount.read("all/events.txt"), "txt", trace.events())
        assert mount.status()["index"] != "memory"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda s: s.name)
def test_signal_unmounts(ctffs, trace, number):
    with ctffs.mount(trace) as mount:
        assert mount.list("all")
        os.kill(mount.pid, number)
        mount.process.wait(TIMEOUT)
        assert not is_mounted(mount.path)


def test_options_go_before_or_after_operands(ctffs, trace):
    for arguments in (
        ["cat", "-o", "index=none,threads=1", trace, "all/events.txt"],
        ["cat", trace, "all/events.txt", "-o", "threads=1", "-oindex=none"],
    ):
        expect.check(ctffs.run(*arguments).stdout, "txt", trace.events())
    assert not ctffs.cache.exists()


def test_cat_ranges(ctffs, trace):
    text, path = expect.txt(trace.events()), "all/events.txt"
    assert ctffs.cat(trace, path, "--offset", 70) == text[70:]
    assert ctffs.cat(trace, path, "--length", 70) == text[:70]
    assert ctffs.cat(trace, path, "--length", 0) == b""
    assert ctffs.cat(trace, path, "--offset", 70, "--length", 2**63 - 1) == text[70:]
    assert ctffs.cat(trace, path, "--offset", 2**62) == b""
    assert ctffs.cat(trace, path, f"/{path}") == text + text


@pytest.mark.parametrize(
    ("command", "path"), [("cat", "events/nope.csv"), ("cat", "events"), ("ls", "nope")]
)
def test_wrong_path(ctffs, trace, command, path):
    assert path in refusal(ctffs, command, trace, path)


def test_cat_reports_a_failed_write(ctffs, trace):
    with open("/dev/full", "wb") as full:
        assert "No space" in refusal(ctffs, "cat", trace, "all/events.txt", stdout=full)


def test_cat_ends_quietly_when_its_reader_does(ctffs, example):
    reader, writer = os.pipe()
    os.close(reader)
    done = ctffs.run("cat", example, "all/events.txt", stdout=writer, status=(0, -signal.SIGPIPE))
    os.close(writer)
    assert not done.stderr


def test_ls_lists_what_the_mount_does(ctffs, trace):
    with ctffs.mount(trace) as mount:
        for path in "all", "events", "streams", "time", "where", "info", "ctf2", "streams/cpu1":
            assert ctffs.ls(trace, path) == mount.list(path)
        assert set(ctffs.ls(trace)) | {".ctffs"} == set(mount.list())


def test_long_listing_has_exact_sizes(ctffs, trace):
    lines = ctffs.run("ls", "-l", trace, "events").stdout.decode().splitlines()
    assert len(lines) == 8
    for *words, name in map(str.split, lines):
        assert str(len(ctffs.cat(trace, f"events/{name}"))) in words


def test_index_draws_progress_on_a_terminal(ctffs, large):
    screen, terminal = pty.openpty()
    ctffs.run("index", large, stdout=terminal, stderr=terminal)
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"\r.*\d+ ?%", shown)


def test_discarded_events_are_not_damage(ctffs, example):
    assert example.answers["discarded"]
    ctffs.run("check", example)
    assert ctffs.cat(example, "info/problems.txt") == b""


def test_check_tells_of_damage(ctffs, trace):
    os.truncate(trace.path / "cpu1", trace.packets()[-1].offset + 90)
    assert "cpu1" in ctffs.problems(trace)
    assert b"cpu1" in ctffs.cat(trace, "info/problems.txt")
