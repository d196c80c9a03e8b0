"""What `make install` puts in place, and the checks that keep the source tree in order."""

import os
import re
import shutil
import sys

import pytest

from support.run import PROGRAM, ROOT, rows, tool


def make(target, prefix):
    """Not as a part of the make that may be running the tests."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    tool("make", "-C", PROGRAM.parent, target, f"DESTDIR={prefix}", "prefix=", env=env)


def files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    make("install", directory)
    return directory


def test_everything_is_installed(prefix):
    pages = {f"share/man/man{page.suffix[1:]}/{page.name}" for page in ROOT.glob("man/*.[1-8]")}
    docs = {f"share/doc/ctffs/docs/{name}" for name in files(ROOT / "docs")}
    others = {"bin/ctffs", "share/doc/ctffs/README.md", "share/bash-completion/completions/ctffs"}
    assert pages | docs | others <= files(prefix)


def test_installed_program_reads_the_installed_example(prefix, tmp_path):
    tool(prefix / "share/doc/ctffs/examples/make-trace", tmp_path / "trace")
    command = ["cat", "-o", "index=none", tmp_path / "trace", "events/sched_switch.csv"]
    assert {row["event"] for row in rows(tool(prefix / "bin/ctffs", *command))} == {"sched_switch"}


def python(directory, script):
    """With only that directory added to the path. It may write its bytecode."""
    pytest.importorskip("fsspec")
    env = {"PYTHONPATH": str(directory), "PATH": os.environ["PATH"]}
    return tool(sys.executable, "-c", script, env=env, cwd="/").decode().strip()


def test_python_package_is_installed_with_its_entry_point(prefix):
    (info,) = prefix.rglob("ctffs-*.dist-info")
    sources = {name for name in files(ROOT / "contrib/ctffs") if "__pycache__" not in name}
    assert sources <= files(info.parent / "ctffs")
    script = "import fsspec, inspect; print(inspect.getfile(fsspec.get_filesystem_class('ctffs')))"
    assert python(info.parent, script) == str(info.parent / "ctffs/filesystem.py")


def test_uninstall_leaves_no_file(tmp_path):
    make("install", tmp_path)
    make("uninstall", tmp_path)
    assert files(tmp_path) == set()


def test_package_has_the_version_of_the_program(ctffs):
    version = re.match(r"ctffs \((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
    assert ctffs.run("--version").stdout.decode().split() == ["ctffs", version]


def test_mount_helper_can_start_it(ctffs, prefix, example):
    """mount(8) hands `-t fuse.ctffs` and lines of fstab to this helper."""
    point, helper = ctffs.mount_point(), shutil.which("mount.fuse3", path="/usr/sbin:/sbin")
    env = ctffs.env | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    tool(helper, example, point, "-t", "fuse.ctffs", "-o", "rw,nofail,index=none", env=env)
    path = "events/sched_switch.csv"
    assert (point / path).read_bytes() == ctffs.cat(example, path)


@pytest.fixture
def rooms(tmp_path):
    """An empty tree with the project's order of rooms."""
    shutil.copy(ROOT / "Makefile.am", tmp_path)
    for room in "src/reading/model", "src/events/select", "src/events/view", "parser", "index":
        (tmp_path / room).mkdir(parents=True)
    return tmp_path


def test_include_cycle_is_caught(rooms):
    (rooms / "src/reading/model/a.c").write_text('#include "model/a.h"\n#include "model/b.h"\n')
    (rooms / "src/reading/model/b.h").write_text('#include "model/c.h"\n')
    tool(ROOT / "tests/check-rooms", rooms)
    (rooms / "src/reading/model/c.c").write_text('#include "model/a.h"\n')
    heading, *modules = tool(ROOT / "tests/check-rooms", rooms, status=1).splitlines()
    assert b"cycle" in heading
    assert sorted(map(bytes.strip, modules)) == [b"model/a", b"model/b", b"model/c"]


def test_walker_is_not_for_rooms_after_select(rooms):
    (rooms / "src/events/select/new.c").write_text('#include "trace/walker.h"\n')
    tool(ROOT / "tests/check-rooms", rooms)
    (rooms / "src/events/view/new.c").write_text('#include "trace/walker.h"\n')
    assert tool(ROOT / "tests/check-rooms", rooms, status=1).startswith(
        b"src/events/view/new.c:1: "
    )


@pytest.mark.parametrize("header", ['"view/view.h"', "<index/store.h>", '"../view/view.h"'])
def test_room_that_reaches_upward_is_caught(rooms, header):
    source = rooms / "src/reading/model/new.c"
    source.write_text('#include "base/util.h"\n')
    tool(ROOT / "tests/check-rooms", rooms)
    source.write_text(f'#include "base/util.h"\n#include {header}\n')
    assert tool(ROOT / "tests/check-rooms", rooms, status=1).startswith(
        b"src/reading/model/new.c:2: "
    )
