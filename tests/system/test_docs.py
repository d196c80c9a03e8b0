"""The documentation is true: its examples run, and print what it shows."""

import os
import re
import subprocess
from collections import Counter

import pytest

from support import io_machine
from support.causes import World
from support.network import Host, Network
from support.run import PROGRAM, ROOT, TIMEOUT, need, need_fuse, tool

NEXT = "--- next example ---"


def examples(text):
    """Each `$ command`, with the lines below it up to the end of its block."""
    found, is_open = [], False
    for line in map(str.strip, text.splitlines()):
        if line.startswith("$ "):
            found.append((line[2:], []))
            is_open = True
        elif line in ("", ".Ed"):
            is_open = False
        elif is_open:
            found[-1][1].append(line)
    return found


def run_examples(ctffs, text, directory):
    """In one shell, as a reader would type them. Spacing may differ, as on a terminal."""
    found = examples(text)
    assert len(found) >= 5
    script = "".join(f"{{ {command}\n}} || exit\necho '{NEXT}'\n" for command, _ in found)
    env = ctffs.env | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-c", script], cwd=directory, env=env, timeout=TIMEOUT, **options)
    outputs = done.stdout.split(NEXT)
    assert (done.returncode, done.stderr) == (0, ""), found[len(outputs) - 1 :][:1]
    for (command, shown), output in zip(found, outputs):
        if shown:
            assert output.split() == " ".join(shown).split(), command
    return outputs[:-1]


@pytest.fixture
def place(ctffs, tmp_path):
    """Where examples mount on `mnt`."""
    need_fuse()
    ctffs.mount_points.append(tmp_path / "mnt")
    return tmp_path


def test_readme(ctffs, place):
    need("duckdb")
    (place / "contrib").symlink_to(ROOT / "contrib")
    (place / "build").symlink_to(PROGRAM.parent)
    run_examples(ctffs, (ROOT / "README.md").read_text(), place)
    assert (place / "cpus.svg").read_text() == (ROOT / "docs/cpus.svg").read_text()


def test_command_page(ctffs, place, example):
    need("sqlite3")
    (place / "trace").symlink_to(example.path)
    run_examples(ctffs, (ROOT / "man/ctffs.1").read_text(), place)


def test_tree_page(ctffs, example):
    with ctffs.mount(example) as mount:
        run_examples(ctffs, (ROOT / "man/ctffs.7").read_text(), mount.path)


PAGE = (ROOT / "man/ctffs-analyses.7").read_text().replace("\\&", "")
SECTIONS = dict(part.split("\n", 1) for part in re.split(r"^\.S[hs] ", PAGE, flags=re.M)[1:])

# Sections of that page whose examples are not from contrib/make-trace, by who runs them.
CALLS = "calls", "stacks.folded"  # test_containers.py
WAITS = "locks", "allocations", "leaks.csv", "symbols.csv"  # test_recorded_waits.py
ROS = "callbacks", "messages"  # test_ros.py
SIMULATED = {
    ("io", "files.csv", "block"): lambda: io_machine.record(io_machine.Lttng213, "recipes")[1],
    ("critical-path.folded",): lambda: World(1),
    ("sync.csv",): lambda: Network(Host("a"), Host("b", 80_000_123, 41_000), seed=1).talk("a", "b"),
}


def analyses_page(*headings):
    """Those of its sections."""
    return "".join(SECTIONS[heading] for heading in headings)


def test_analyses_page(ctffs, example):
    elsewhere = sum(SIMULATED, CALLS + WAITS + ROS)
    text = analyses_page(*(heading for heading in SECTIONS if heading not in elsewhere))
    with ctffs.mount(example) as mount:
        run_examples(ctffs, text, mount.path)


@pytest.mark.parametrize("headings", SIMULATED, ids=" ".join)
def test_analyses_page_on_simulated_machines(ctffs, tmp_path, headings):
    SIMULATED[headings]().write(tmp_path)
    with ctffs.mount(tmp_path) as mount:
        for heading in headings:
            ((command, shown),) = examples(SECTIONS[heading])
            assert tool("sh", "-c", command, cwd=mount.path).decode().splitlines() == shown


def test_analyses_page_has_a_question_for_every_table():
    registry = (ROOT / "src/analysis/analyses/registry.c").read_text()
    kinds = re.findall(r"\trow\((\w+)\)", registry.split("#define SUMMARIES")[0])
    assert kinds
    for kind in kinds:
        assert re.search(rf"\? Ta Pa spans/{kind}\b", SECTIONS["DESCRIPTION"]), kind
        assert examples(SECTIONS[kind]), kind


def test_readme_of_the_mount(ctffs, example):
    with ctffs.mount(example) as mount:
        outputs = run_examples(ctffs, mount.read("README.txt").decode(), mount.path)
    assert all(output.strip() for output in outputs)


def test_readme_of_the_mount_describes_every_directory(ctffs, example):
    table = ctffs.cat(example, "README.txt").decode().split("\n\n")[1]
    described = re.findall(r" ([.\w]+)/", "".join(line[:22] for line in table.splitlines()))
    assert sorted(["README.txt", *described]) == sorted([*ctffs.ls(example), "hosts"])


def test_readme_lists_the_documentation():
    listed = re.findall(
        r"^\| \[((?:man|docs)/\S+)\]\(\1\)", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    present = [*ROOT.glob("man/*.[1-8]"), *ROOT.glob("docs/*.md")]
    assert sorted(listed) == sorted(str(path.relative_to(ROOT)) for path in present)


def test_command_page_has_every_option(ctffs):
    usage, page = ctffs.run("--help").stdout.decode(), (ROOT / "man/ctffs.1").read_text()
    flags = re.findall(r"[ \[]-(-?[a-zA-Z][a-z-]*)", usage.replace("fusermount3 -u", ""))
    settings = re.findall(r"^  -o (\w+)", usage, re.MULTILINE)
    assert flags and settings
    assert set(flags) <= set(re.findall(r"\bFl (\S+)", page))
    assert set(settings) <= set(re.findall(r"^\.It Cm (\w+)", page, re.MULTILINE))


def test_tree_page_has_every_limit():
    limits, header = {}, (ROOT / "src/base/limits.h").read_text()
    for name, value in re.findall(r"^#define (LIMIT_\w+) (.*)", header, re.MULTILINE):
        limits[name] = eval(re.sub(r"(?<=\d)u|UINT64_C", "", value), {}, limits)
    section = (ROOT / "man/ctffs.7").read_text().split(".Sh LIMITS")[1].split(".Sh")[0]
    listed = Counter(
        int(number.replace(",", "")) << 10 * " KMGT".index(unit or " ")
        for number, unit in re.findall(r"Ta ([\d,]+)(?: (.)iB)?$", section, re.MULTILINE)
    )
    assert limits and not Counter(limits.values()) - listed


def test_tree_page_names_every_report(ctffs, example):
    page = (ROOT / "man/ctffs.7").read_text()
    for name in ctffs.ls(example, "info"):
        stem, extension = name.split(".")
        assert re.search(rf"\b{stem}(\.\w+ )?\.{extension}\b", page), name
