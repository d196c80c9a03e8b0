"""Records with the real LTTng-UST, through a session daemon that belongs to the test."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from .run import TIMEOUT, need, tool, wait_until, words

PROGRAMS = Path(__file__).parent / "programs"

# Root's daemon ignores LTTNG_HOME, and every traced program also looks for root's daemon. So all of
# them get a /var/run and a /dev/shm of their own, and no network, which keeps the agent port apart.
ISOLATE = 'mount -t tmpfs none /var/run && mount -t tmpfs none /dev/shm && exec "$@"'
# The copy of another test's mount would keep its daemon running for as long as the namespace lasts.
RELEASE_MOUNTS = "umount --all --types fuse.ctffs --lazy --no-canonicalize --no-mtab"
NAMESPACES = ["--mount", "--net", "--ipc"]


class Lttng:
    """`lttng("create", "s")` runs the client against the private daemon."""

    def __init__(self, home, daemon, env):
        self.home, self.env = home, env
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        # Without --root, entering the namespace would leave a chroot that the tests run in.
        self.enter = words(
            ["nsenter", "--target", daemon.pid, "--root", "--wd", *user, *NAMESPACES]
        )

    def __call__(self, *arguments):
        return self.run("lttng", "--no-sessiond", *arguments)

    def run(self, *command):
        return tool(*self.enter, *command, env=self.env)

    def session(self, name, *channel_options):
        """Starts to record the probe program's events, losing none. Returns the trace's path."""
        self("create", name, "--output", self.home / name)
        self("enable-channel", "-u", "--blocking-timeout=inf", *channel_options, "chan")
        self("enable-event", "-u", "-c", "chan", "probe:*")
        self("add-context", "-u", "-c", "chan", "-t", "procname")
        self("start")
        return self.home / name

    def probe(self, first, count):
        """Emits the events numbered `first` and on: see programs/probe.c."""
        self.run(self.home / "probe", first, count)


@contextmanager
def lttng(home):
    need("lttng", "lttng-sessiond", "unshare", "nsenter", "cc", "pkg-config")
    if subprocess.run(["pkg-config", "--exists", "lttng-ust"]).returncode:
        pytest.skip("liblttng-ust-dev is not installed")
    unshare = ["unshare", *(["--map-root-user"] if os.geteuid() else []), *NAMESPACES]
    isolated = [*unshare, "sh", "-c", f"{RELEASE_MOUNTS}; {ISOLATE}", "sh"]
    trial = subprocess.run([*isolated, "true"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"no private namespaces for a session daemon: {trial.stderr.strip()}")

    flags = tool("pkg-config", "--cflags", "--libs", "lttng-ust").split()
    tool("cc", "-I", PROGRAMS, "-o", home / "probe", PROGRAMS / "probe.c", *flags)
    env = os.environ | {
        "LTTNG_HOME": str(home),
        "LTTNG_UST_ALLOW_BLOCKING": "1",
        "LTTNG_UST_REGISTER_TIMEOUT": "-1",
    }
    log, pidfile = home / "sessiond.log", home / "sessiond.pid"
    with log.open("wb") as output:
        daemon = subprocess.Popen(
            # A user namespace maps no other group, and the daemon gives its files to this one.
            [*isolated, "lttng-sessiond", "--no-kernel", "--group=root", "--pidfile", pidfile],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
        )
    client = Lttng(home, daemon, env)

    def ready():
        assert daemon.poll() is None, log.read_text()
        # Until it has written that file, the process may still be in our own namespaces.
        if not pidfile.exists():
            return False
        command = [*client.enter, "lttng", "--no-sessiond", "list"]
        return not subprocess.run(command, capture_output=True, env=env, timeout=TIMEOUT).returncode

    try:
        wait_until(ready, "the session daemon")
        yield client
    finally:
        daemon.terminate()
        daemon.wait(TIMEOUT)
