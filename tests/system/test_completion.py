"""contrib/ctffs.bash, by pressing Tab in a real bash."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from support.fields import S32, U32, String, Struct
from support.run import PROGRAM, ROOT, TIMEOUT
from support.trace import Trace

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
ODD_CLASS = "odd $(touch run), a/b"

# Control-T prints the line and clears it.
SETUP = rf"""
. {BASH_COMPLETION}; . {shlex.quote(str(ROOT / "contrib/ctffs.bash"))}
bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
PS1= HISTFILE=
timeout() {{ "${{@:2}}"; }} # a busy machine must not change what is offered
"""


def write_trace(directory):
    trace = Trace(
        env={"domain": "ust"}, event_context=Struct(vpid=S32, vtid=S32, procname=String())
    )
    classes = [
        trace.event_class("app:job_start", Struct(job=U32, queue=U32)),
        trace.event_class("app:job_end", Struct(job=U32, result=S32)),
        trace.event_class(ODD_CLASS, Struct(n=U32)),
    ]
    threads = (70, 70, "server"), (70, 71, "worker"), (800, 800, 'Web "x", y')
    events = []
    for pid, tid, name in threads:
        for cls in classes:
            events.append(cls(1000 + len(events), dict.fromkeys(cls.payload.members, 1)))
            events[-1].common = {"vpid": pid, "vtid": tid, "procname": name}
    trace.stream("cpu0").packet(events)
    return trace.write(directory)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    directory = tmp_path_factory.mktemp("completion")
    write_trace(directory / "trace")
    (directory / "rc").write_text(SETUP)
    return directory


@pytest.fixture(scope="module")
def press(shared_ctffs, place):
    """Types keys, and returns the line as they leave it."""
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    ours, theirs = pty.openpty()
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    env = shared_ctffs.env | {"PATH": path, "HOME": place, "TERM": "dumb", "INPUTRC": os.devnull}
    terminal = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = ["bash", "--rcfile", "rc", "-i"]
    shell = subprocess.Popen(command, cwd=place, env=env, start_new_session=True, **terminal)

    def run(keys):
        os.write(ours, keys.encode() + b"\x14")
        output = b""
        while not (found := re.search(rb"<<(.*)>>\r\n", output)):
            assert select.select([ours], [], [], TIMEOUT)[0], output
            output += os.read(ours, 4096)
        return found[1].decode()

    yield run
    shell.kill()
    shell.wait()
    os.close(ours)
    os.close(theirs)


@pytest.fixture(scope="module")
def mount(shared_ctffs, place):
    (place / "m nt").mkdir()
    shared_ctffs.mount_points.append(place / "m nt")
    with shared_ctffs.mount(place / "trace", at=place / "m nt") as mount:
        yield mount


def offered(press, line):
    """Meta-* inserts all completions."""
    return shlex.split(press(f"{line}\x1b*"))[len(shlex.split(line)) - 1 :]


@pytest.mark.parametrize(
    "keys, line",
    [
        ("ca\t", "cat "),
        ("cat --o\t", "cat --offset "),
        ("-o follow,th\t", "-o follow,threads="),
        ("-o index=no\t", "-o index=none "),
        ("-o clock=l\t", "-o clock=local "),
        ("-o sysroot=tr\t", "-o sysroot=trace/"),
        ("-o follow,dr\t", "-o follow,drift="),
        ("-o follow,syn\t", "-o follow,sync "),
        ("-o follow,noa\t", "-o follow,noauto_unmount "),
        ("diff --fo\tfo\ttr\t tr\t", "diff --format folded trace/ trace/"),
        ("check tr\t", "check trace/"),
        ("ls -o index=none ~/trace ev\t", "ls -o index=none ~/trace events/"),
        ("trace trace tr\t", "trace trace tr"),
    ],
)
def test_arguments(press, keys, line):
    assert press(f"ctffs {keys}") == f"ctffs {line}"


PATHS = {
    "where/resu\tge\t0/al\te\tc\t": "where/result:ge:0/all/events.csv",
    "where/result:l\te\t1/ev\tapp:job_e\tj\t": "where/result:le:1/events/app:job_end.jsonl",
    "where/even\teq\tapp:job_s\ta\te\ttx\t": "where/event:eq:app:job_start/all/events.txt",
    "where/event:eq:app:job_end,o\ta\te\ttx\t": (
        "where/event:eq:app:job_end,odd $(touch run)%2C a%2Fb/all/events.txt"
    ),
    "where/str\teq\t\ta\te\ttx\t": "where/stream:eq:cpu0/all/events.txt",
    "where/ctx_pr\tne\tw\ta\te\ttx\t": "where/ctx_procname:ne:worker/all/events.txt",
    "where/dur\tgt\t0/sp\ta\tc\t": "where/duration_ns:gt:0/spans/app:job_start..app:job_end.csv",
    "events/app:job_e\ts\t": "events/app:job_end.svg",
    "spans/op\tb\tj\tapp:job_s\tapp:job_e\t": "spans/open/by/job/app:job_start..app:job_end.csv",
    "spans/a\ts\t": "spans/app:job_start..app:job_end.svg",
    "spans/od\tapp:job_s\t": "spans/odd $(touch run)%2C a%2Fb..app:job_start.csv",
    "spans/b\tj\tapp:job_s\tapp:job_e\t": "spans/by/job/app:job_start..app:job_end.csv",
    "processes/s\tth\tw\ta\te\ttx\t": "processes/server/threads/worker/all/events.txt",
    "processes/W\tpar\tapp:job_e\t": 'processes/Web "x"%2C y/parquet/app:job_end.parquet',
    "time/0../threads/71,8\ta\te\ttx\t": "time/0../threads/71,800/all/events.txt",
    "hosts/\tprof\tst\t": "hosts/%2E/profile/stacks.folded",
    "prof\tst\t": "profile/stacks.folded",
}


@pytest.mark.parametrize("keys, path", PATHS.items(), ids=PATHS.values())
def test_paths(press, mount, place, keys, path):
    for start, before in ("ctffs cat trace ", ""), (r"head m\ nt/", "m nt/"):
        line = press(start + keys)
        assert shlex.split(line)[-1] == before + path and line.endswith(" ")
    assert (mount / path).is_file()
    assert not (place / "run").exists()


def test_quotes_and_home(press, mount):
    assert press("cat 'm nt/where/event:eq:app:job_e\t").startswith(
        "cat 'm nt/where/event:eq:app:job_end/"
    )
    assert press("cat ~/m\\ nt/where/resu\tn\t") == r"cat ~/m\ nt/where/result:ne:"
    assert shlex.split(press("cat 'm nt/where/resu\tn\t"))[1] == "m nt/where/result:ne:"
    assert "$(" not in press('cat "m nt/events/o\t')
    assert press("cat ~/m\\ nt/processes/se\t") == r"cat ~/m\ nt/processes/server/"


def test_all_that_is_offered(press, mount):
    operators = offered(press, r"ls m\ nt/where/job\:")
    assert [word.split(":")[1] for word in operators] == [
        "eq",
        "ge",
        "glob",
        "gt",
        "le",
        "lt",
        "ne",
    ]
    assert offered(press, "ctffs ls trace processes/7") == ["processes/70/"]
    assert offered(press, "ctffs ls trace threads/7") == ["threads/70/", "threads/71/"]
    assert offered(press, "ctffs ls trace processes/w") == ["processes/w"]


def test_listing_logs_nothing(ctffs, press, place):
    with ctffs.mount(place / "trace") as mount:
        assert press(f"ls {mount.path}/where/\t\t") == f"ls {mount.path}/where/"
        assert (mount / ".ctffs/log").read_text() == ""


def test_from_inside_the_mount(press, mount):
    try:
        assert press("cd m\\ nt/threads\ncd wo\t") == "cd worker/"
        assert press("cd ../RE\t") == "cd ../RE"
        assert press("cat ../RE\t") == "cat ../README.txt "
        assert press("cat ../../trace/me\t") == "cat ../../trace/metadata "
    finally:
        press("cd\n")


def test_other_completions_stay(press):
    assert press("cat trace/me\t") == "cat trace/metadata "
    assert press("head --verb\t") == "head --verbose "
    assert press("cd tr\t") == "cd trace/"
