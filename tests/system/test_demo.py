"""contrib/demo, in a tree whose build only makes noise."""

import re
import shutil
import subprocess

import pytest

from support.run import PROGRAM, ROOT, TIMEOUT, is_mounted, need_fuse


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def demo(ctffs, tmp_path):
    for directory in "contrib", "build":
        (tmp_path / directory).mkdir()
    for name in "demo", "make-trace":
        shutil.copy(ROOT / "contrib" / name, tmp_path / "contrib")
    for name in "install-packages", "build":
        script(tmp_path / "contrib" / name, "echo noise; echo noise >&2")
    script(tmp_path / "build/ctffs", f'exec "{PROGRAM}" "$@"')

    def run():
        env = ctffs.env | {"TMPDIR": str(tmp_path)}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run([tmp_path / "contrib/demo"], env=env, timeout=TIMEOUT, **options)
        ctffs.mount_points += tmp_path.glob("ctffs-demo.*/mnt")
        return done.returncode, done.stdout

    return run


def check_answers(output):
    assert "noise" not in output and len(output.splitlines()) <= 45
    tables = re.findall(r"\?\n\$ .*\n((?:.+\n)+)", output)
    assert [len(table.splitlines()) for table in tables] == [5, 2, 5, 5]
    call, *path = (row.split(",") for table in tables[1:3] for row in table.splitlines()[1:])
    assert (path[0][0], sum(int(row[1]) for row in path)) == (call[0], int(call[1]))
    assert tables[0].startswith("table,name,count,total_ns,max_ns\nstates,")


def test_it_leads_with_answers(ctffs, demo):
    need_fuse()
    status, output = demo()
    (point,) = ctffs.mount_points
    assert status == 0 and is_mounted(point)
    assert output.endswith(f"fusermount3 -u {point}\n")
    check_answers(output)


def test_it_answers_where_mounting_fails(demo, tmp_path):
    script(tmp_path / "build/ctffs", f'[ "$1" = cat ] && exec "{PROGRAM}" "$@"')
    status, output = demo()
    assert status == 0 and "Mounting does not work here" in output
    check_answers(output)


def test_it_shows_why_a_build_fails(demo, tmp_path):
    script(tmp_path / "contrib/build", "seq 1000; echo no compiler >&2; exit 2")
    status, output = demo()
    assert status == 1 and "1000\nno compiler\n" in output and "\n500\n" not in output
