"""docs/firmware.md and contrib/firmware, with the real barectf."""

import re
import shutil
import sys

import pytest

from support.recipes import recipe
from support.run import PROGRAM, ROOT, need, need_fuse, tool

PAGE = "firmware.md"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    need("barectf", "cc")
    place = shutil.copytree(ROOT / "contrib/firmware", tmp_path_factory.mktemp("barectf") / "copy")
    tool("chmod", "-R", "u+w", place)
    config = place / "config.yaml"
    config.write_text(config.read_text().replace("little-endian", f"{sys.byteorder}-endian"))
    tool("sh", "-ec", recipe("Record", page=PAGE), cwd=place)
    return place


def option(example):
    return f"rules={example}/rules.json"


def test_the_page_is_true(ctffs, example):
    need_fuse()
    assert recipe("Say what the events mean", page=PAGE) == (example / "rules.json").read_text()
    ctffs.mount_points.append(example / "mnt")
    env = ctffs.env | {"PATH": f"{PROGRAM.parent}:{ctffs.env['PATH']}"}
    page = (ROOT / "docs" / PAGE).read_text()
    commands = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert len(commands) == 4
    for command, shown in commands:
        assert tool("sh", "-c", command, cwd=example, env=env).decode() == shown
    for path in re.findall(r"`(?:mnt/)?((?:where|profile|threads|spans)/\S+\.\w+)`", page):
        assert (example / "mnt" / path).read_bytes()


def test_the_timeline_has_names(ctffs, example, viewer):
    viewer.load(ctffs.cat(example / "trace", "profile/timeline.pftrace", options=option(example)))
    turns = "(select name, count(*) n from sched join thread using (utid) where tid group by name)"
    assert sorted(viewer.select("name, n", turns)) == [
        ("control", 2000),
        ("logger", 40),
        ("sensor", 2000),
    ]
    slices = "(select category, name, count(*) n from slice where dur group by 1, 2)"
    assert sorted(viewer.select("category, name, n", slices)) == [
        ("flash", "flash", 40),
        ("interrupts", "flash", 40),
        ("interrupts", "timer", 2000),
    ]
    samples = "counter join counter_track on track_id = counter_track.id where value < 3.2"
    assert viewer.select("name, value", samples) == [("supply 0 (V)", 3.125)] * 160
