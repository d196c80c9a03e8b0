"""docs/live.md with the real LTTng, whose daemons have only a loopback interface of their own."""

import re
from contextlib import ExitStack, contextmanager

import pytest

from support import tracers
from support.faults import running
from support.recipes import recipe
from support.run import PROGRAM, need, tool, wait_until
from support.samples import ticks

LOCAL, READING, RELAY = "On the traced machine", "Reading", "Through lttng-relayd"
TIMER = " --switch-timer=500ms"


@pytest.fixture(scope="module")
def lttng(tmp_path_factory):
    with tracers.lttng(tmp_path_factory.mktemp("lttng")) as client:
        client.run("ip", "link", "set", "lo", "up")
        yield client


@pytest.fixture
def shell(ctffs, lttng, tmp_path):
    """Makes the command that runs a block. Afterwards no session is left."""

    def command(script):
        return "env", *(f"{name}={value}" for name, value in variables.items()), "sh", "-ec", script

    command.out, command.mnt = tmp_path / "out", ctffs.mount_point()
    variables = {"events": "probe:*", "host": "127.0.0.1", "out": command.out, "mnt": command.mnt}
    command.out.mkdir()
    yield command
    lttng("destroy", "--all")


def block(heading, word=""):
    return recipe(heading, word, page="live.md")


def without_metadata_timer(script):
    return re.sub(".* metadata\n", "", script)


@contextmanager
def tailing(ctffs, shell):
    """Gives a function for the numbers of the events that `tail` has printed."""
    output = shell.out.with_name("tail")
    tool(*shell(block(READING, "ctffs").replace("ctffs", str(PROGRAM))), env=ctffs.env)
    with output.open("wb") as file, running([shell("exec " + block(READING, "tail"))], stdout=file):
        yield lambda: [*map(int, re.findall(r"\{ n = (\d+),", output.read_text()))]


def hints(point):
    return [line for line in (point / ".ctffs/log").read_text().splitlines() if TIMER in line]


@contextmanager
def still_running(lttng, first):
    """A program that emits five events and stays: its exit would make LTTng write everything."""
    command = [*lttng.enter, lttng.home / "probe", first, 5, "stay"]
    with running([command], env=lttng.env) as (program,):
        yield
        assert program.poll() is None


def check_events_show_while_recording(lttng, shell, numbers):
    with ExitStack() as programs:
        for count in 5, 10:
            programs.enter_context(still_running(lttng, count - 5))
            wait_until(lambda count=count: len(numbers()) >= count, "the events")
    assert numbers() == [*range(10)]
    assert not hints(shell.mnt) and not (shell.mnt / "info/problems.txt").read_text()


def test_local_session(ctffs, lttng, shell):
    lttng.run(*shell(block(LOCAL)))
    with tailing(ctffs, shell) as numbers:
        check_events_show_while_recording(lttng, shell, numbers)


@pytest.mark.parametrize("live", [False, True], ids=["switch-timer", "live-timer"])
def test_relayed_session(ctffs, lttng, shell, live):
    need("lttng-relayd")
    record = block(RELAY, "lttng create")
    if live:
        record = (
            without_metadata_timer(record).replace(TIMER, "").replace("relayed", "relayed --live")
        )
    relay = [*lttng.enter, *shell("exec " + block(RELAY, "lttng-relayd"))]
    with running([relay], env=lttng.env), tailing(ctffs, shell) as numbers:
        wait_until(
            lambda: b"127.0.0.1:5342" in (ports := lttng.run("ss", "-Hltn")) and b":5343" in ports,
            "the relay",
        )
        lttng.run(*shell(record))
        check_events_show_while_recording(lttng, shell, numbers)
        lttng("destroy")


def test_log_hints_at_the_timer_until_events_come(ctffs, lttng, shell):
    lttng.run(*shell(block(LOCAL).replace(TIMER, "")))
    with tailing(ctffs, shell) as numbers:
        (hint,) = hints(shell.mnt)
        assert hint.startswith("LTTng has written no events yet")
        lttng.probe(0, 5)
        wait_until(lambda: "no events to ust/uid/" in hints(shell.mnt)[0], "the metadata")
        assert not numbers() and not ctffs.cat(shell.out, ".ctffs/log", status=(0, 1))
        lttng.run(*shell(block("If nothing shows")))
        wait_until(lambda: numbers() == [*range(5)], "the events")
        assert not hints(shell.mnt)


def test_log_names_the_empty_metadata(ctffs, lttng, shell):
    lttng.run(*shell(without_metadata_timer(block(LOCAL))))
    with tailing(ctffs, shell) as numbers, still_running(lttng, 0):
        wait_until(lambda: any(p.stat().st_size for p in shell.out.rglob("timed_*")), "a packet")
        wait_until(lambda: any(shell.out.rglob("metadata")), "the metadata file")
        wait_until(lambda: "is empty" in str(hints(shell.mnt)), "the hint")
        (metadata,) = shell.out.rglob("metadata")
        (hint,) = hints(shell.mnt)
        assert hint.startswith(f"the metadata file {metadata.relative_to(shell.out)} is empty")
        assert re.search("`(.*)`", hint)[1] in block(LOCAL).splitlines() and not numbers()
        lttng.run(*shell(block("If nothing shows")))
        wait_until(lambda: numbers() == [*range(5)], "the events")
        wait_until(lambda: "is empty" not in str(hints(shell.mnt)), "the hint to go")


def test_no_hint_for_other_tracers(ctffs, tmp_path):
    with ctffs.mount(tmp_path, "follow") as mount:
        assert not hints(mount.path)
    ticks(streams=0).write(tmp_path / "kernel")
    with ctffs.mount(tmp_path, "follow") as mount:
        assert not hints(mount.path)
