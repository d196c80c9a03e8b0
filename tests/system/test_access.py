"""Owners and modes, and how the mount is made."""

import os
import stat
import struct

import pytest

from support.faults import kill, states, watchdog_of
from support.run import PROGRAM, in_mount_namespace, is_mounted, tool, wait_until
from support.samples import ticks, write_tree

ALL = "all/events.txt"


@pytest.fixture
def root(tmp_path):
    """Two traces that everyone may read."""
    root = tmp_path / "root"
    write_tree(root, {"host/a": ticks(), "host/b": ticks(start=5000)})
    tool("chmod", "-R", "u=rwX,go=rX", root)
    return root


def modes(mount):
    return tuple(stat.S_IMODE((mount / name).stat().st_mode) for name in ("", "all", ALL))


def readable_by(bits):
    return 0o555 & bits, 0o555 & bits, 0o444 & bits


@pytest.mark.parametrize(
    ("name", "mode", "bits"),
    [
        (".", 0o755, 0o777),
        (".", 0o700, 0o700),
        (".", 0o744, 0o700),
        ("host", 0o750, 0o770),
        ("host/b", 0o705, 0o707),
        ("host/b/metadata", 0o640, 0o770),
        ("host/a/cpu1", 0o600, 0o700),
    ],
)
def test_no_more_access_than_the_trace_gives(ctffs, root, name, mode, bits):
    (root / name).chmod(mode)
    with ctffs.mount(root) as mount:
        assert modes(mount) == readable_by(bits)
        listed = ctffs.run("ls", "-l", root, ALL).stdout.split()[0].decode()
        assert listed == stat.filemode((mount / ALL).stat().st_mode)


@pytest.mark.parametrize(("mode", "bits"), [(0o644, 0o777), (0o640, 0o700), (0o604, 0o700)])
def test_another_group_gets_only_what_everyone_has(ctffs, root, mode, bits):
    (root / "host/a/cpu0").chmod(mode)
    with ctffs.mount(root, f"gid={os.getgid() + 1}") as mount:
        assert modes(mount) == readable_by(bits)


def test_access_control_list_is_not_taken_for_the_group(ctffs, root):
    # user::rw-, user:self:r--, group::---, mask::r--, other::---; stat shows that as 0640.
    entries = [(1, 6, 0), (2, 4, os.getuid()), (4, 0, 0), (16, 4, 0), (32, 0, 0)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(root / "host/a/cpu0", "system.posix_acl_access", acl)
    assert ctffs.run("ls", "-l", root, ALL).stdout.startswith(b"-r-------- ")


def test_private_data_file_or_metadata_as_operand(ctffs, root):
    (root / "host/a/cpu0").chmod(0o600)
    (root / "host/b/metadata").chmod(0o640)
    for words, mode in [
        ([root / "host/a/cpu1"], b"-r--r--r-- "),
        ([root / "host/a/cpu0"], b"-r-------- "),
        ([f"-ometadata={root}/host/b/metadata", root / "host/b/cpu0"], b"-r--r----- "),
    ]:
        assert ctffs.run("ls", "-l", *words, ALL).stdout.startswith(mode)


def test_options_decide_otherwise(ctffs, root):
    root.chmod(0o700)
    with ctffs.mount(root, "umask=002,uid=1234,gid=4321") as mount:
        status = mount.path.stat()
        assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o555, 1234, 4321)
    with ctffs.mount(root, "umask=027") as mount:
        assert modes(mount) == readable_by(0o770)


def test_private_trace_that_joins_a_followed_mount(ctffs, root, tmp_path):
    write_tree(tmp_path / "later", {"c": ticks(start=9000, streams=1)})
    (tmp_path / "later").chmod(0o700)
    with ctffs.mount(root, "follow") as mount:
        assert modes(mount) == readable_by(0o777)
        (tmp_path / "later").rename(root / "later")
        wait_until(lambda: modes(mount) == readable_by(0o700), "the modes to change")


def test_directory_that_becomes_private_under_a_followed_mount(ctffs, root):
    with ctffs.mount(root, "follow") as mount:
        assert modes(mount) == readable_by(0o777)
        next(path for path in root.iterdir() if path.is_dir()).chmod(0o700)
        wait_until(lambda: modes(mount) == readable_by(0o700), "the modes to change")


@pytest.mark.parametrize("option", ["umask=", "umask=8", "umask=1000", "uid=me", "gid=-1"])
def test_bad_values(ctffs, root, option):
    errors = ctffs.run("ls", "-o", option, root, status=2).stderr.decode()
    assert errors.startswith("ctffs: {}: `{}` is not".format(*option.split("=")))


def test_noauto_unmount_leaves_the_mount_after_a_kill(ctffs, root):
    with ctffs.mount(root, "noauto_unmount") as mount:
        assert mount.read(ALL) == ctffs.cat(root)
        watchdog = watchdog_of(mount)
        kill(mount)
        wait_until(lambda: not states(watchdog), "the watchdog to end")
        assert is_mounted(mount.path)
        assert b"fusermount3 -u" in ctffs.run(root, mount.path, status=1).stderr


def test_root_mounts_without_fusermount(ctffs, root):
    """In a mount namespace of its own, where fusermount3 is `false`."""
    script = """
        mount --bind /bin/false "$(command -v fusermount3)" && "$0" "$1" "$2" || exit
        cat "$2/all/events.txt"
        umount "$2"
    """
    command = [*in_mount_namespace(script), PROGRAM, root, ctffs.mount_point()]
    assert tool(*command, env=ctffs.env) == ctffs.cat(root)
