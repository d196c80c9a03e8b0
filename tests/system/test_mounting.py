"""The ways to be mounted, and what is left when the daemon is killed."""

import ctypes
import errno
import mmap
import os
import signal
import struct
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import pytest

from support import expect
from support.faults import deliver, running, states, watchdog_of
from support.run import PROGRAM, TIMEOUT, is_mounted, need_fuse, tool, wait_until
from support.samples import ticks

ALL = "all/events.txt"
LIBC = ctypes.CDLL(None, use_errno=True)
PIDFD_GETFD, FUSE_READ, MNT_FORCE = 438, 15, 1
# While that many reads ahead are unanswered, the kernel holds further ones back.
MAX_BACKGROUND = 64


@pytest.fixture
def trace(tmp_path):
    return ticks().write(tmp_path / "trace")


@pytest.fixture
def as_root():
    need_fuse()
    if os.geteuid():
        pytest.skip("only root can mount and abort by itself")


def device_of(pid):
    """The daemon's own open /dev/fuse: what is read from it counts as taken by the daemon."""
    links = Path(f"/proc/{pid}/fd").iterdir()
    number = next(int(link.name) for link in links if os.readlink(link) == "/dev/fuse")
    with open(os.pidfd_open(pid)) as process:
        device = LIBC.syscall(PIDFD_GETFD, process.fileno(), number, 0)
    assert device >= 0, os.strerror(ctypes.get_errno())
    return open(device, "rb", buffering=0)


def read_ahead(file, page):
    os.posix_fadvise(file.fileno(), page * mmap.PAGESIZE, 1, os.POSIX_FADV_WILLNEED)


def take_reads(pid, file, pages):
    """Leaves reads of these pages unanswered, as a slow daemon would."""
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: set(states(pid)) == {"T"}, "the daemon to stop")
    for page in pages:
        read_ahead(file, page)
    with device_of(pid) as device:
        opcodes = {struct.unpack_from("II", device.read(2 << 20))[1] for _ in pages}
    os.kill(pid, signal.SIGCONT)
    assert opcodes == {FUSE_READ}


def is_stuck(task):
    return ") D " in Path(f"/proc/{task}/stat").read_text()


def waits_in_a_notification(pid):
    """Nothing else writes 40 bytes, and sleeps in that beyond the reach of signals."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            if (task / "syscall").read_text().split()[3:4] == ["0x28"] and is_stuck(task.name):
                return True
    return False


@contextmanager
def stuck_in_a_notification(ctffs, directory, *, taken):
    """A followed file grows while the read of its last page is `taken`, or else yet to come."""
    trace = ticks(streams=1, packets=2, events=2 * mmap.PAGESIZE).write(directory)
    last = trace.packets()[-1]
    os.truncate(directory / "cpu0", last.offset)
    with ctffs.mount(directory, "follow") as mount, ExitStack() as stack:
        file = stack.enter_context((mount / ALL).open("rb"))
        (reader,) = stack.enter_context(
            running(
                [["sh", "-c", 'read -r _; while stat "$0"; do :; done', mount / ALL]], stdin=PIPE
            )
        )
        # Should the test fail, nothing else would end the processes.
        stack.callback(LIBC.umount2, bytes(mount.path), MNT_FORCE)
        processes = [mount.pid, watchdog_of(mount)]
        page, rest = divmod(os.fstat(file.fileno()).st_size, mmap.PAGESIZE)
        assert rest and page > MAX_BACKGROUND
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        take_reads(mount.pid, file, [page] if taken else range(MAX_BACKGROUND))
        if not taken:
            held_back = threading.Thread(target=read_ahead, args=(file, page))
            held_back.start()
            wait_until(lambda: is_stuck(held_back.native_id), "the read to be held back")
        deliver(last)
        os.write(reader.stdin.fileno(), b"\n")
        wait_until(lambda: any(map(waits_in_a_notification, processes)), "the notification")
        yield mount
        wait_until(lambda: not any(map(states, processes)), "both processes to end")
        assert reader.wait(TIMEOUT) == 0 and not is_mounted(mount.path)


@pytest.mark.parametrize("taken", [True, False], ids=["read-taken", "read-to-come"])
def test_killed_in_a_notification(ctffs, tmp_path, as_root, taken):
    with stuck_in_a_notification(ctffs, tmp_path, taken=taken) as mount:
        mount.expected_status = None
        os.kill(mount.pid, signal.SIGKILL)


@pytest.mark.parametrize("taken", [True, False], ids=["read-taken", "read-to-come"])
def test_terminated_in_a_notification(ctffs, tmp_path, as_root, taken):
    """libfuse drops a request that a thread takes just as the session ends."""
    with stuck_in_a_notification(ctffs, tmp_path, taken=taken) as mount:
        os.kill(mount.pid, signal.SIGTERM)


def test_files_grow_without_the_watchdog(ctffs, tmp_path):
    trace = ticks(streams=1).write(tmp_path)
    last = trace.packets()[-1]
    os.truncate(tmp_path / "cpu0", last.offset)
    with ctffs.mount(tmp_path, "follow") as mount, (mount / ALL).open("rb") as file:
        text, want = file.read(), expect.txt(trace.events())
        os.kill(watchdog_of(mount), signal.SIGKILL)
        deliver(last)
        wait_until(lambda: os.fstat(file.fileno()).st_size == len(want), "the file to grow")
        assert text + file.read() == want


def test_killed_mount_of_an_ordinary_user_is_cleared(ctffs, trace, tmp_path, as_root):
    """In a mount namespace of its own, where that user can reach /dev/fuse and the files."""
    script = """
        exec 3<"$0" 4<"$1" && mount -t tmpfs none /mnt && cd /mnt || exit
        mknod -m 666 fuse c 10 229 && mount --bind fuse /dev/fuse || exit
        cp /dev/fd/3 ctffs && cp -r /dev/fd/4/ trace && mkdir point && chown -R 65534 . || exit
        # fusermount3 wants this link, which a system gets only as it boots.
        if [ ! -e /etc/mtab ]; then
            cp -a /etc . && ln -sf /proc/self/mounts etc/mtab && mount --bind etc /etc || exit
        fi
        exec setpriv --reuid=65534 --regid=65534 --clear-groups timeout "$2" sh -c '
            ./ctffs -f -o index=none trace point &
            until cat point/all/events.txt; do sleep 0.01; done
            kill -KILL $!
            while grep -q " /mnt/point " /proc/self/mounts; do sleep 0.01; done'
    """
    command = "unshare", "--mount", "sh", "-c", script, PROGRAM, trace, TIMEOUT // 2
    expect.check(tool(*command, env=ctffs.env), "txt", trace.events())


@pytest.mark.parametrize("context", ["u:r:t:s0", '"u:r:t:s0:c1,c2"'])
def test_selinux_context_reaches_the_kernel(ctffs, trace, tmp_path, as_root, context):
    """No policy knows this context, so the kernel refuses it."""
    strace = ["strace", "-f", "-o", tmp_path / "calls", "-s", 999, "-e", "trace=mount,execve"]
    command = ctffs.command("-o", f"context={context},noexec", trace, ctffs.mount_point())
    # LeakSanitizer does not work under ptrace.
    env = ctffs.env | {"ASAN_OPTIONS": ctffs.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    tool(*strace, *command, env=env, status=1)
    calls = (tmp_path / "calls").read_text().replace("\\", "")
    assert f'MS_NOEXEC, "context={context},' in calls and "fusermount" not in calls


@contextmanager
def mounted_by_caller(ctffs, trace, options):
    """As a container runtime mounts: writable, and without default_permissions."""
    point, device = ctffs.mount_point(), os.open("/dev/fuse", os.O_RDWR)
    data = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % device
    assert LIBC.mount(b"ctffs", bytes(point), b"fuse.ctffs", ctypes.c_ulong(0), data) == 0
    command = ctffs.command("-f", "-o", options, trace, f"/dev/fd/{device}")
    with running([command], env=ctffs.env, pass_fds=[device]) as (daemon,):
        os.close(device)
        yield point
        tool("umount", point)
        assert daemon.wait(TIMEOUT) == 0


@pytest.mark.concurrent
@pytest.mark.parametrize("options", ["threads=2", "follow"])
def test_descriptor_as_mount_point(ctffs, tmp_path, as_root, options):
    trace = ticks(streams=1).write(tmp_path / "trace")
    want = expect.txt(trace.events())
    with mounted_by_caller(ctffs, trace, options) as point:
        # sendfile() does not ask for the size, so opening must have.
        source = os.open(point / ALL, os.O_RDONLY)
        with (tmp_path / "copy").open("wb") as copy:
            os.sendfile(copy.fileno(), source, 0, 1 << 20)
        os.close(source)
        assert (tmp_path / "copy").read_bytes() == want
        for flags in os.O_WRONLY, os.O_RDWR, os.O_RDONLY | os.O_TRUNC:
            with pytest.raises(OSError) as caught:
                os.open(point / ALL, flags)
            assert caught.value.errno == errno.EROFS
        assert (point / ALL).read_bytes() == want
        # Each of these names an inode that another thread may have made.
        for n in range(100):
            assert (point / f"time/{n}ns../info").is_dir()


def test_drop_privileges(ctffs, trace, as_root):
    point, env = ctffs.mount_point(), ctffs.env | {"PATH": f"{PROGRAM.parent}:/usr/bin:/usr/sbin"}
    tool("mount.fuse3", trace, point, "-t", PROGRAM.name, "-o", "drop_privileges", env=env)
    expect.check((point / ALL).read_bytes(), "txt", trace.events())


def test_other_descriptors_as_mount_point(ctffs, trace):
    point = ctffs.mount_point()
    done = ctffs.run(trace, "/dev/fd/0", status=1)
    assert b"not a directory" in done.stderr
    directory = os.open(point, os.O_RDONLY)
    ctffs.run(trace, f"/dev/fd/{directory}", pass_fds=[directory])
    os.close(directory)
    expect.check((point / ALL).read_bytes(), "txt", trace.events())
